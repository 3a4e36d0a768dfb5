-- A multilayer perceptron for tables. Its first layer is linear in the numbers, their missing flags
-- and the one-hot categories. The heads add one more hidden layer.
local hm = require("halfmoon")
local ops = require("halfmoon.engine.ops")
local nn = hm.nn

local MLP = nn.module({
  name = "MLP",

  init = function(self, options, input)
    local width, numbers = options.width, input.numeric * (input.missing and 2 or 1)
    local bound = 1 / math.sqrt(input.numeric + input.categorical)
    self.features = width
    self.weight = nn.Parameter(hm.zeros(width, numbers):uniform_(-bound, bound))
    self.bias = nn.Parameter(hm.zeros(width):uniform_(-bound, bound))
    self.table = nn.Parameter(hm.zeros(input.vocabulary, width):uniform_(-bound, bound))
    local layers = { nn.Dropout(options.dropout) }
    for _ = 2, options.depth do
      layers[#layers + 1] = nn.Linear(width, width, { activation = "relu" })
      layers[#layers + 1] = nn.Dropout(options.dropout)
    end
    self.layers = nn.Sequential(layers)
  end,

  forward = function(self, rows)
    local numbers = rows.missing and hm.cat({ rows.numbers, rows.missing }, 2) or rows.numbers
    if rows.codes:size(2) == 0 then
      return self.layers(hm.linear(numbers, self.weight, self.bias, "relu"))
    end
    return self.layers(
      ops.embedding_sum(hm.linear(numbers, self.weight, self.bias), rows.codes, self.table, true)
    )
  end,
})

return hm.model({
  name = "mlp",
  about = "a multilayer perceptron; the default for tables",
  options = { width = 128, depth = 1, dropout = 0.25 },
  limits = { width = { 1, 2 ^ 16, whole = true }, depth = { 1, 100, whole = true }, dropout = { 0, 0.99 } },
  build = MLP,
})
