-- ResNet-50 (He et al., 2016), as in torchvision.
local hm = require("halfmoon")
local ResNet = require("halfmoon.nn.resnet")
local vision = require("halfmoon.nn.vision")

local LAYOUT = { stem = 64, widths = { 256, 512, 1024, 2048 }, depths = { 3, 4, 6, 3 } }

return hm.model({
  name = "resnet-50",
  about = "ResNet-50, for large images",
  options = { momentum = 0.1 },
  limits = { momentum = { 0, 1 } },
  build = function(options, input)
    vision.expect_images("resnet-50", input)
    return ResNet(input.channels, LAYOUT, options.momentum)
  end,
})
