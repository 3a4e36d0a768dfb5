-- The basic layers. Weights start as PyTorch's do.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local functional = require("halfmoon.engine.functional")
local handles = require("halfmoon.engine.handles")
local module = require("halfmoon.nn.module")
local ops = require("halfmoon.engine.ops")
local options = require("halfmoon.util.options")
local random = require("halfmoon.engine.random")

local layers = {}
local LINEAR_LIMITS = { activation = { "none", "relu", "gelu" } }

---A tensor that its module trains.
---@param values hm.Operand
---@return hm.Tensor
function layers.Parameter(values)
  return constructors.tensor(values, "f32"):requires_grad_()
end

---@class hm.LinearOptions
---@field bias? boolean
---@field activation? "none"|"relu"|"gelu" fused into the product

---@type fun(inputs: integer, outputs: integer, options?: hm.LinearOptions|boolean): hm.Module
layers.Linear = module.define({
  name = "Linear",
  init = function(self, inputs, outputs, given)
    errors.expect_count("Linear: the number of inputs", inputs, 0)
    errors.expect_count("Linear: the number of outputs", outputs, 0)
    given = type(given) == "boolean" and { bias = given } or given
    local chosen = options.resolve({ bias = true, activation = "none" }, given, LINEAR_LIMITS)
    local bound = 1 / math.sqrt(math.max(inputs, 1))
    self.weight = constructors.zeros(outputs, inputs):uniform_(-bound, bound):requires_grad_()
    if chosen.bias then
      self.bias = constructors.zeros(outputs):uniform_(-bound, bound):requires_grad_()
    end
    self.activation = chosen.activation
  end,
  forward = function(self, x)
    return functional.linear(x, self.weight, self.bias, self.activation)
  end,
})

---@type fun(width: integer, eps?: number): hm.Module
layers.LayerNorm = module.define({
  name = "LayerNorm",
  init = function(self, width, eps)
    errors.expect_count("LayerNorm: the width", width, 0)
    self.weight = constructors.ones(width):requires_grad_()
    self.bias = constructors.zeros(width):requires_grad_()
    self.eps = eps or 1e-5
  end,
  forward = function(self, x)
    return functional.layer_norm(x, self.weight, self.bias, self.eps)
  end,
})

---@type fun(entries: integer, width: integer): hm.Module
layers.Embedding = module.define({
  name = "Embedding",
  init = function(self, entries, width)
    errors.expect_count("Embedding: the number of entries", entries, 0)
    errors.expect_count("Embedding: the width", width, 0)
    self.weight = random.randn(entries, width):requires_grad_()
  end,
  forward = function(self, indices)
    local index = handles.is_tensor(indices) and indices or constructors.tensor(indices, "f32")
    local shape = index:size()
    shape[#shape + 1] = self.weight:size(2)
    return self.weight:index_select(1, index:flatten()):reshape(shape)
  end,
})

---@type fun(p?: number): hm.Module
layers.Dropout = module.define({
  name = "Dropout",
  init = function(self, p)
    self.p = p or 0.5
  end,
  forward = function(self, x)
    return random.dropout(x, self.p, self.training)
  end,
})

---Takes modules one by one or as a list.
---@type fun(...: hm.Module|hm.Module[]): hm.Module
layers.Sequential = module.define({
  name = "Sequential",
  init = function(self, first, ...)
    local listed = type(first) == "table" and not module.is_module(first)
    local list = listed and first or { first, ... }
    for i = 1, table.maxn(list) do
      local layer = list[i]
      if not module.is_module(layer) then
        errors.raise("Sequential: entry %d is a %s, not a module such as nn.ReLU()", i, type(layer))
      end
      self[i] = layer
    end
  end,
  forward = function(self, x)
    for _, layer in ipairs(self) do
      x = layer(x)
    end
    return x
  end,
})

for name, op in pairs({ ReLU = "relu", GELU = "gelu", Tanh = "tanh", Sigmoid = "sigmoid" }) do
  layers[name] = module.define({
    name = name,
    forward = function(_, x)
      return ops[op](x)
    end,
  })
end

return layers
