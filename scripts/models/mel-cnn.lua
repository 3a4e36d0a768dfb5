-- A small convolutional network on log-mel spectrograms, the default for sounds. Each stage halves
-- the frames and the bands. The end is averaged over time alone, since it matters which band a sound is in.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local vision = require("halfmoon.nn.vision")
local nn = hm.nn

local MelCNN = nn.module({
  name = "MelCNN",

  init = function(self, options, input)
    if not input.bands then
      errors.wrong_call("the model 'mel-cnn' is for sounds")
    end
    local norm = { activation = "leaky" }
    local inputs, width, bands = math.ceil(options.width / 2), options.width, math.ceil(input.bands / 2)
    self.stem, self.norms, self.convs = vision.conv(1, inputs, 5, 2), {}, {}
    repeat
      for i = 1, options.depth do
        table.insert(self.norms, nn.BatchNorm(inputs, norm))
        table.insert(self.convs, vision.conv(inputs, width, 3, i == 1 and 2 or 1))
        inputs = width
      end
      bands, width = math.ceil(bands / 2), 2 * width
    until bands <= 4
    self.norm, self.features, self.linear_head = nn.BatchNorm(inputs, norm), bands * inputs, true
  end,

  forward = function(self, rows)
    local x = self.stem(rows.mel:unsqueeze(4))
    for i, conv in ipairs(self.convs) do
      x = conv(x, self.norms[i])
    end
    return self.norm(x):mean(2):reshape(#x, self.features)
  end,
})

return hm.model({
  name = "mel-cnn",
  about = "a small convolutional network on log-mel spectrograms; the default for sounds",
  options = { width = 32, depth = 2 }, -- the first stage's width; convolutions in a stage
  limits = { width = { 1, 1024, whole = true }, depth = { 1, 10, whole = true } },
  build = MelCNN,
})
