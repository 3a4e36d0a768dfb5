-- ResNet-50 (He et al., 2016), with the stride on each block's 3 x 3 convolution, as in torchvision.
local hm = require("halfmoon")
local vision = require("halfmoon.nn.vision")
local nn = hm.nn

local BLOCKS = { 3, 4, 6, 3 }

local Bottleneck = nn.module({
  name = "Bottleneck",

  init = function(self, inputs, width, stride, momentum)
    local plain, relu = { momentum = momentum }, { momentum = momentum, activation = "relu" }
    self.conv1, self.bn1 = vision.conv(inputs, width, 1), nn.BatchNorm(width, relu)
    self.conv2, self.bn2 = vision.conv(width, width, 3, stride), nn.BatchNorm(width, relu)
    self.conv3, self.bn3 = vision.conv(width, 4 * width, 1), nn.BatchNorm(4 * width, plain)
    if inputs ~= 4 * width then
      self.downsample =
        nn.Sequential(vision.conv(inputs, 4 * width, 1, stride), nn.BatchNorm(4 * width, plain))
    end
  end,

  forward = function(self, x)
    local branch = self.bn3(self.conv3(self.conv2(self.conv1(x), self.bn1), self.bn2))
    return (branch + (self.downsample and self.downsample(x) or x)):relu()
  end,
})

local ResNet = nn.module({
  name = "ResNet",

  init = function(self, options, input)
    vision.expect_images("resnet-50", input)
    local inputs, blocks = 64, {}
    self.conv1, self.pool = vision.conv(input.channels, inputs, 7, 2), nn.MaxPool2d(3, 2, 1)
    self.bn1 = nn.BatchNorm(inputs, { activation = "relu", momentum = options.momentum })
    for stage, count in ipairs(BLOCKS) do
      for i = 1, count do
        local width, stride = 32 * 2 ^ stage, i == 1 and stage > 1 and 2 or 1
        blocks[#blocks + 1], inputs = Bottleneck(inputs, width, stride, options.momentum), 4 * width
      end
    end
    self.blocks, self.features, self.linear_head = nn.Sequential(blocks), inputs, true
  end,

  forward = function(self, rows)
    return vision.average(self.blocks(self.pool(self.bn1(self.conv1(rows.pixels)))))
  end,
})

return hm.model({
  name = "resnet-50",
  about = "ResNet-50, for large images",
  options = { momentum = 0.1 },
  limits = { momentum = { 0, 1 } },
  build = ResNet,
})
