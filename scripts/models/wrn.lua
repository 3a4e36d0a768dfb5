-- Wide residual networks (Zagoruyko and Komodakis, 2016), with FixMatch's leaky ReLU. Depth 28 has three
-- stages of four blocks. Depth 37, for 96 pixels, has four, and halves the side in the first too.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local vision = require("halfmoon.nn.vision")
local nn = hm.nn

local Block = nn.module({
  name = "WideBlock",

  init = function(self, inputs, outputs, stride, norm)
    self.bn1, self.conv1 = nn.BatchNorm(inputs, norm), vision.conv(inputs, outputs, 3, stride)
    self.bn2, self.conv2 = nn.BatchNorm(outputs, norm), vision.conv(outputs, outputs, 3)
    self.skip = (inputs ~= outputs or stride > 1) and vision.conv(inputs, outputs, 1, stride) or nil
  end,

  forward = function(self, x)
    return self.conv2(self.conv1(x, self.bn1), self.bn2, self.skip and self.skip(x) or x)
  end,
})

local WideResNet = nn.module({
  name = "WideResNet",

  init = function(self, options, input)
    vision.expect_images("wrn", input)
    local four = options.depth == 37
    if not four and (options.depth - 4) % 6 ~= 0 then
      errors.wrong_call("'model.depth' must be 37, or 6n + 4 such as 10, 16 or 28; got %d", options.depth)
    end
    local norm, width, blocks = { activation = "leaky", momentum = options.momentum }, 16, {}
    self.stem = vision.conv(input.channels, width, 3, 1, true)
    for stage = 1, four and 4 or 3 do
      for i = 1, four and 4 or (options.depth - 4) / 6 do
        local outputs, halves = 8 * options.widen * 2 ^ stage, i == 1 and (stage > 1 or four)
        blocks[#blocks + 1], width = Block(width, outputs, halves and 2 or 1, norm), outputs
      end
    end
    self.blocks, self.norm = nn.Sequential(blocks), nn.BatchNorm(width, norm)
    self.features, self.linear_head = width, true
  end,

  forward = function(self, rows)
    return vision.average(self.norm(self.blocks(self.stem(rows.pixels))))
  end,
})

return hm.model({
  name = "wrn",
  about = "a wide residual network for images; WRN-28-2 by default",
  options = { depth = 28, widen = 2, momentum = 0.1 },
  limits = { depth = { 10, 1000, whole = true }, widen = { 1, 64, whole = true }, momentum = { 0, 1 } },
  build = WideResNet,
})
