-- Layers for images, which are channels-last: [B, H, W, C].
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local module = require("halfmoon.nn.module")
local ops = require("halfmoon.engine.ops")
local options = require("halfmoon.util.options")

local layers = {}
local DEFAULTS = { stride = 1, padding = 0, bias = true }
local LIMITS = { stride = { 1, whole = true }, padding = { 0, whole = true } }

---`conv(x, norm, residual)` is conv(norm(x)) + residual in one pass; the last two are optional.
---@type fun(inputs: integer, outputs: integer, kernel: integer, options?: table): hm.Module
layers.Conv2d = module.define({
  name = "Conv2d",

  init = function(self, inputs, outputs, kernel, given)
    errors.expect_count("Conv2d: the number of inputs", inputs, 1)
    errors.expect_count("Conv2d: the number of outputs", outputs, 1)
    errors.expect_count("Conv2d: the kernel's side", kernel, 1)
    local chosen, bound = options.resolve(DEFAULTS, given, LIMITS), 1 / math.sqrt(inputs * kernel ^ 2)
    self.weight = constructors.zeros(outputs, inputs, kernel, kernel):uniform_(-bound, bound):requires_grad_()
    if chosen.bias then
      self.bias = constructors.zeros(outputs):uniform_(-bound, bound):requires_grad_()
    end
    self.stride, self.padding = chosen.stride, chosen.padding
  end,

  forward = function(self, x, norm, residual)
    if not norm then
      return ops.conv2d(x, self.weight, self.bias, residual, nil, nil, nil, self.stride, self.padding)
    elseif not (module.is_module(norm) and norm.class_name == "BatchNorm") then
      errors.raise("Conv2d: the second argument must be a BatchNorm, or nil")
    end
    -- stylua: ignore
    return ops.conv2d(x, self.weight, self.bias, residual, norm.weight, norm.bias, norm.running,
      self.stride, self.padding, norm:attributes())
  end,
})

---@type fun(kernel: integer, stride?: integer, padding?: integer): hm.Module
layers.MaxPool2d = module.define({
  name = "MaxPool2d",
  init = function(self, kernel, stride, padding)
    errors.expect_count("MaxPool2d: the window's side", kernel, 1)
    self.kernel, self.stride, self.padding = kernel, stride or kernel, padding or 0
  end,
  forward = function(self, x)
    return ops.max_pool2d(x, self.kernel, self.stride, self.padding)
  end,
})

return layers
