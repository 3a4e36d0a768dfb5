-- What the bundled models for images share.
local errors = require("halfmoon.engine.errors")
local Conv2d = require("halfmoon.nn.convolution").Conv2d

local vision = {}

---@param name string the model's
---@param input table
function vision.expect_images(name, input)
  if not input.channels then
    errors.wrong_call("the model '%s' is for images", name)
  end
end

---A convolution that keeps the side, up to its stride, with He's initial weights by fan-out.
---@param inputs integer
---@param outputs integer
---@param kernel integer
---@param stride? integer
---@param bias? boolean
---@return hm.Module
function vision.conv(inputs, outputs, kernel, stride, bias)
  local conv =
    Conv2d(inputs, outputs, kernel, { stride = stride, padding = (kernel - 1) / 2, bias = bias or false })
  conv.weight:detach():normal_(0, math.sqrt(2 / (outputs * kernel ^ 2)))
  return conv
end

---[B, H, W, C] to [B, C].
---@param x hm.Tensor
---@return hm.Tensor
function vision.average(x)
  return x:reshape(#x, x:size(2) * x:size(3), x:size(4)):mean(2)
end

return vision
