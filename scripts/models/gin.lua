-- GIN-0 (Xu et al., 2019) as InfoGraph uses it. A layer is norm(relu(mlp((A + I) x))), and a graph's
-- features are the sums of its nodes after every layer, side by side.
local GraphLayer = require("halfmoon.nn.graph_layer")
local Graphs = require("halfmoon.data.graph_rows")
local hm = require("halfmoon")
local nn = hm.nn

local GIN = nn.module({
  name = "GIN",

  init = function(self, options, input)
    local width, inputs = options.width, Graphs.node_features("gin", input)
    self.features, self.layers = width * options.depth, {}
    for i = 1, options.depth do
      self.layers[i] = {
        first = GraphLayer(i == 1 and inputs or width, width, { mixing = "sum" }),
        second = GraphLayer(width, width, { mixing = "none" }),
        norm = nn.BatchNorm(width),
      }
    end
    self.dropout = nn.Dropout(options.dropout)
  end,

  forward = function(self, graphs)
    local x, pooled = graphs:features(), {}
    for i, layer in ipairs(self.layers) do
      x = layer.norm(layer.second(layer.first(x, graphs))) -- [N, width]
      pooled[i] = graphs:pool(x)
    end
    return self.dropout(hm.cat(pooled, 2))
  end,
})

return hm.model({
  name = "gin",
  about = "a graph isomorphism network, as in InfoGraph",
  options = { width = 32, depth = 5, dropout = 0 },
  limits = { width = { 1, 4096, whole = true }, depth = { 1, 100, whole = true }, dropout = { 0, 0.99 } },
  build = GIN,
})
