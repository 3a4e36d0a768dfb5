-- DINOv2 (Oquab et al., 2024): a ViT that scales each branch's output, channel by channel.
local images = require("halfmoon.pretrained.images")
local nn = require("halfmoon.nn")
local transformer = require("halfmoon.pretrained.vision_transformer")

---@type hm.Architecture
return {
  modality = "image",
  frozen_defaults = images.frozen_defaults,
  config = {
    hidden_size = 768,
    num_hidden_layers = 12,
    num_attention_heads = 12,
    mlp_ratio = 4,
    hidden_act = "gelu",
    layer_norm_eps = 1e-6,
    image_size = 224,
    patch_size = 14,
    num_channels = 3,
    qkv_bias = true,
    use_swiglu_ffn = false,
  },
  supported = {
    hidden_act = { "gelu" },
    num_channels = { 3 },
    qkv_bias = { true },
    use_swiglu_ffn = { false },
  },
  prefix = "dinov2.",
  dropped = { "^classifier%.", "^embeddings%.mask_token$" },
  wants = images.wants,
  layers = transformer.layers,

  build = function(config, _, input)
    local model = transformer.build(config, config.mlp_ratio * config.hidden_size, input)
    for _, block in ipairs(model.blocks) do
      block.out_scale, block.down_scale = nn.Parameter(block.out.bias), nn.Parameter(block.down.bias)
    end
    return model
  end,

  load = function(model, weights, config)
    transformer.load(model, weights, config, function(block, at)
      weights:layer(block.norm1, at .. "norm1")
      weights:layer(block.out, at .. "attention.output.dense")
      weights:tensor(block.out_scale, at .. "layer_scale1.lambda1")
      weights:layer(block.norm2, at .. "norm2")
      weights:layer(block.up, at .. "mlp.fc1")
      weights:layer(block.down, at .. "mlp.fc2")
      weights:tensor(block.down_scale, at .. "layer_scale2.lambda1")
    end)
  end,
}
