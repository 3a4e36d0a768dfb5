-- A small convolutional network, the default for images. Its first layer is not trained: it takes the
-- lowest cosines of each patch, in brightness and two opposed colours. With the norm that follows, this
-- nearly whitens natural images, so fine texture counts as much as overall colour from the first step.
-- Each stage then halves the side, until that is at most 4.
local hm = require("halfmoon")
local vision = require("halfmoon.nn.vision")
local nn = hm.nn

local COSINES = 16
local COLOURS = { { 1, 1, 1 }, { 1, 0, -1 }, { 1, -2, 1 } }
local CHROMA_DELAY = 2.5 -- images hold less detail in colour than in brightness

---@param channels integer
---@return { colour: integer, down: integer, across: integer }[] waves by rising frequency
local function lowest_waves(channels)
  local waves = {}
  for colour = 1, channels do
    for i = 0, COSINES - 1 do
      local down, across = math.floor(i / 4), i % 4
      local rank = down + across + (colour > 1 and CHROMA_DELAY or 0) + #waves / 1000
      waves[#waves + 1] = { colour = colour, down = down, across = across, rank = rank }
    end
  end
  table.sort(waves, function(a, b)
    return a.rank < b.rank
  end)
  return { unpack(waves, 1, COSINES) }
end

---Each wave with both signs, so that the activation loses nothing.
---@param channels integer
---@param kernel integer
---@return hm.Tensor [2 COSINES, channels, kernel, kernel]
local function cosine_filters(channels, kernel)
  local angles, filters = (hm.arange(kernel) - 0.5) * (math.pi / kernel), {}
  for i, wave in ipairs(lowest_waves(channels)) do
    local colour = hm.tensor({ unpack(COLOURS[wave.colour], 1, channels) }, "f32"):reshape(-1, 1, 1)
    filters[2 * i - 1] = colour * (angles * wave.down):cos():unsqueeze(2) * (angles * wave.across):cos()
    filters[2 * i] = -filters[2 * i - 1]
  end
  return hm.stack(filters)
end

local CNN = nn.module({
  name = "CNN",

  init = function(self, options, input)
    vision.expect_images("cnn", input)
    local norm = { activation = "leaky", momentum = options.momentum }
    local stride = math.max(math.ceil(input.height / 32), 2)
    local inputs, width, side = 2 * COSINES, options.width, input.height / stride
    self.stem = nn.Conv2d(input.channels, inputs, 2 * stride, { stride = stride, bias = false })
    self.stem.weight = cosine_filters(input.channels, 2 * stride)
    self.norms, self.convs = {}, {}
    repeat
      for i = 1, options.depth do
        table.insert(self.norms, nn.BatchNorm(inputs, norm))
        table.insert(self.convs, vision.conv(inputs, width, 3, i == 1 and 2 or 1))
        inputs = width
      end
      side, width = side / 2, 2 * width
    until side <= 4
    self.norm, self.features, self.linear_head = nn.BatchNorm(inputs, norm), inputs, true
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
  options = { width = 32, depth = 2, momentum = 0.1 }, -- the first stage's width; convolutions in a stage
  limits = { width = { 1, 1024, whole = true }, depth = { 1, 10, whole = true }, momentum = { 0, 1 } },
  build = CNN,
})
