-- A small convolutional network, the default for images. Each stage halves the side and doubles the
-- width, until the side is at most 8.
local hm = require("halfmoon")
local vision = require("halfmoon.nn.vision")
local nn = hm.nn

local CNN = nn.module({
  name = "CNN",

  init = function(self, options, input)
    vision.expect_images("cnn", input)
    local norm = { activation = "leaky", momentum = options.momentum }
    local width, side = options.width, math.max(input.height, input.width)
    local stride = math.ceil(side / 48) -- large images are thinned out at once
    self.stem, side = vision.conv(input.channels, width, 2 * stride + 1, stride), side / stride
    self.norms, self.convs = {}, {}
    repeat
      for i = 1, options.depth do
        local outputs = i == 1 and 2 * width or width
        table.insert(self.norms, nn.BatchNorm(width, norm))
        table.insert(self.convs, vision.conv(width, outputs, 3, i == 1 and 2 or 1))
        width = outputs
      end
      side = side / 2
    until side <= 8
    self.norm, self.features, self.linear_head = nn.BatchNorm(width, norm), width, true
  end,

  forward = function(self, rows)
    local x = self.stem(rows.pixels)
    for i, conv in ipairs(self.convs) do
      x = conv(x, self.norms[i])
    end
    return vision.average(self.norm(x))
  end,
})

return hm.model({
  name = "cnn",
  about = "a small convolutional network; the default for images",
  options = { width = 16, depth = 2, momentum = 0.1 }, -- the first width, and convolutions in a stage
  limits = { width = { 1, 1024, whole = true }, depth = { 1, 10, whole = true }, momentum = { 0, 1 } },
  build = CNN,
})
