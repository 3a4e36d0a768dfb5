-- HuBERT (Hsu et al., 2021): the network of wav2vec 2.0, trained another way.
local options = require("halfmoon.util.options")

return options.merge(require("halfmoon.pretrained.architectures.wav2vec2"), { prefix = "hubert." })
