-- The basic layers. Weights start as PyTorch's do.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local functional = require("halfmoon.engine.functional")
local module = require("halfmoon.nn.module")
local names = require("halfmoon.engine.names")
local random = require("halfmoon.engine.random")

local layers = {}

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
  init = function(self, inputs, outputs, options)
    options = type(options) == "table" and options or { bias = options }
    for key in pairs(options) do
      names.pick("option", { bias = true, activation = true }, key)
    end
    local weight = constructors.zeros(outputs, inputs)
    local bound = 1 / math.sqrt(math.max(inputs, 1))
    self.weight = weight:uniform_(-bound, bound):requires_grad_()
    if options.bias ~= false then
      self.bias = constructors.zeros(outputs):uniform_(-bound, bound):requires_grad_()
    end
    self.activation = options.activation
  end,
  forward = function(self, x)
    return functional.linear(x, self.weight, self.bias, self.activation)
  end,
})

---@type fun(width: integer, eps?: number): hm.Module
layers.LayerNorm = module.define({
  name = "LayerNorm",
  init = function(self, width, eps)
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
    self.weight = random.randn(entries, width):requires_grad_()
  end,
  forward = function(self, indices)
    local index = type(indices) == "table" and constructors.tensor(indices) or indices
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
    for i, layer in ipairs(listed and first or { first, ... }) do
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

for name, method in pairs({ ReLU = "relu", GELU = "gelu", Tanh = "tanh", Sigmoid = "sigmoid" }) do
  layers[name] = module.define({
    name = name,
    forward = function(_, x)
      return x[method](x)
    end,
  })
end

return layers
