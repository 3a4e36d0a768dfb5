-- ViT (Dosovitskiy et al., 2021), as `transformers` publishes it.
local images = require("halfmoon.pretrained.images")
local transformer = require("halfmoon.pretrained.vision_transformer")

---@type hm.Architecture
return {
  modality = "image",
  frozen_defaults = images.frozen_defaults,
  config = {
    hidden_size = 768,
    num_hidden_layers = 12,
    num_attention_heads = 12,
    intermediate_size = 3072,
    hidden_act = "gelu",
    layer_norm_eps = 1e-12,
    image_size = 224,
    patch_size = 16,
    num_channels = 3,
    qkv_bias = true,
  },
  supported = { hidden_act = { "gelu" }, num_channels = { 3 }, qkv_bias = { true } },
  prefix = "vit.",
  dropped = { "^classifier%.", "^pooler%." },
  wants = images.wants,
  layers = transformer.layers,

  build = function(config, _, input)
    return transformer.build(config, config.intermediate_size, input)
  end,

  load = function(model, weights, config)
    transformer.load(model, weights, config, function(block, at)
      weights:layer(block.norm1, at .. "layernorm_before")
      weights:layer(block.out, at .. "attention.output.dense")
      weights:layer(block.norm2, at .. "layernorm_after")
      weights:layer(block.up, at .. "intermediate.dense")
      weights:layer(block.down, at .. "output.dense")
    end)
  end,
}
