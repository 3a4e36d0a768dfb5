-- Batch norm over the last dimension, with its activation.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local module = require("halfmoon.nn.module")
local ops = require("halfmoon.engine.ops")
local options = require("halfmoon.util.options")

local SLOPES = { none = 1, relu = 0, leaky = 0.1 }
local DEFAULTS = { activation = "none", momentum = 0.1, eps = 1e-5 }
local LIMITS = { activation = { "none", "relu", "leaky" }, momentum = { 0, 1 }, eps = { 1e-30 } }

local batch_norm = {}
local frozen = false

local function set_frozen(value)
  frozen = value
end

---Calls `body(...)` with every norm's running moments left as they are.
---@param body any a function or a module
---@param ... any
---@return any ...
function batch_norm.frozen(body, ...)
  local before = frozen
  frozen = true
  return errors.finally(set_frozen, before, body, ...)
end

---@type fun(width: integer, options?: { activation: string?, momentum: number?, eps: number? }): hm.Module
batch_norm.BatchNorm = module.define({
  name = "BatchNorm",

  init = function(self, width, given)
    errors.expect_count("BatchNorm: the width", width, 0)
    local chosen = options.resolve(DEFAULTS, given, LIMITS)
    self.weight = constructors.ones(width):requires_grad_()
    self.bias = constructors.zeros(width):requires_grad_()
    self.running = constructors.zeros(2, width) -- the mean and the variance
    self.running[2]:fill_(1)
    self.momentum, self.eps, self.slope = chosen.momentum, chosen.eps, SLOPES[chosen.activation]
  end,

  ---The attributes of an op that includes this norm.
  attributes = function(self)
    return self.training, frozen and 0 or self.momentum, self.eps, self.slope
  end,

  forward = function(self, x)
    return ops.batch_norm(x, self.weight, self.bias, self.running, self:attributes())
  end,
})

return batch_norm
