-- Residual networks (He et al., 2016), with the stride on each block's first 3 x 3 convolution.
local BatchNorm = require("halfmoon.nn.batch_norm").BatchNorm
local layers = require("halfmoon.nn.layers")
local MaxPool2d = require("halfmoon.nn.convolution").MaxPool2d
local module = require("halfmoon.nn.module")
local vision = require("halfmoon.nn.vision")

local Block = module.define({
  name = "Residual",

  init = function(self, inputs, outputs, stride, basic, momentum)
    local plain, relu = { momentum = momentum }, { momentum = momentum, activation = "relu" }
    if basic then
      self.conv1, self.bn1 = vision.conv(inputs, outputs, 3, stride), BatchNorm(outputs, relu)
      self.conv2, self.bn2 = vision.conv(outputs, outputs, 3), BatchNorm(outputs, plain)
    else
      local width = math.floor(outputs / 4)
      self.conv1, self.bn1 = vision.conv(inputs, width, 1), BatchNorm(width, relu)
      self.conv2, self.bn2 = vision.conv(width, width, 3, stride), BatchNorm(width, relu)
      self.conv3, self.bn3 = vision.conv(width, outputs, 1), BatchNorm(outputs, plain)
    end
    if inputs ~= outputs or stride ~= 1 then
      self.downsample = layers.Sequential(vision.conv(inputs, outputs, 1, stride), BatchNorm(outputs, plain))
    end
  end,

  forward = function(self, x)
    local branch = self.conv2(self.conv1(x), self.bn1)
    branch = self.conv3 and self.bn3(self.conv3(branch, self.bn2)) or self.bn2(branch)
    return (branch + (self.downsample and self.downsample(x) or x)):relu()
  end,
})

---@class hm.ResNetLayout
---@field stem integer the first convolution's width
---@field widths integer[] of each stage's output
---@field depths integer[] blocks in each stage
---@field basic? boolean two 3 x 3 convolutions a block, in place of a bottleneck

---@type fun(channels: integer, layout: hm.ResNetLayout, momentum: number): hm.Module
return module.define({
  name = "ResNet",

  init = function(self, channels, layout, momentum)
    local inputs, blocks = layout.stem, {}
    self.conv1, self.pool = vision.conv(channels, inputs, 7, 2), MaxPool2d(3, 2, 1)
    self.bn1 = BatchNorm(inputs, { activation = "relu", momentum = momentum })
    for stage, count in ipairs(layout.depths) do
      for i = 1, count do
        local outputs, stride = layout.widths[stage], i == 1 and stage > 1 and 2 or 1
        blocks[#blocks + 1], inputs = Block(inputs, outputs, stride, layout.basic, momentum), outputs
      end
    end
    self.blocks, self.features, self.linear_head = layers.Sequential(blocks), inputs, true
  end,

  ---The hidden states, [B, H, W, C].
  tokens = function(self, rows)
    return self.blocks(self.pool(self.bn1(self.conv1(rows.pixels))))
  end,

  forward = function(self, rows)
    return vision.average(self:tokens(rows))
  end,
})
