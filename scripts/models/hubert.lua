-- HuBERT-base from a random start. `--model hf:OWNER/NAME` has published weights.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local wav2vec = require("halfmoon.nn.wav2vec")

return hm.model({
  name = "hubert",
  about = "HuBERT-base on waves, from a random start",
  options = { depth = 12 },
  limits = { depth = { 1, 48, whole = true } },
  build = function(chosen, input)
    if not input.samples then
      errors.wrong_call("the model 'hubert' is for sounds")
    end
    return wav2vec.Encoder(options.merge(wav2vec.BASE, { num_hidden_layers = chosen.depth }), true)
  end,
})
