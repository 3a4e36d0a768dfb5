-- wav2vec 2.0 (Baevski et al., 2020).
local errors = require("halfmoon.engine.errors")
local options = require("halfmoon.util.options")
local wav2vec = require("halfmoon.nn.wav2vec")

local PREPROCESSOR = "preprocessor_config.json"

---A convolution's published weight [K, C, R] as that of a linear layer, [K, R, C].
---@param weight hm.Tensor
---@return hm.Tensor
local function by_tap(weight)
  return weight:transpose(2, 3):contiguous()
end

---@param model any
---@param weights hm.Weights
---@param config table
local function load_convolutions(model, weights, config)
  for i, layer in ipairs(model.convolutions) do
    local at = ("feature_extractor.conv_layers.%d."):format(i - 1)
    local shape = { config.conv_dim[i], config.conv_dim[i - 1] or 1, layer.kernel }
    weights:put(layer.linear.weight, by_tap(weights:get(at .. "conv.weight", shape)))
    if config.conv_bias then
      weights:tensor(layer.linear.bias, at .. "conv.bias")
    end
    if layer.norm then
      weights:layer(layer.norm, at .. "layer_norm")
    end
  end
end

---The weight is published as a length g for each tap and a direction v; their product is what is trained.
---@param positions any
---@param weights hm.Weights
---@param channels integer
local function load_positions(positions, weights, channels)
  local at, width, kernel = "encoder.pos_conv_embed.conv.", positions.width, positions.kernel
  local is_old = weights:has(at .. "weight_g")
  local g =
    weights:get(at .. (is_old and "weight_g" or "parametrizations.weight.original0"), { 1, 1, kernel })
  local v = weights:get(
    at .. (is_old and "weight_v" or "parametrizations.weight.original1"),
    { channels, width, kernel }
  )
  local weight = by_tap(v * (g * v:square():sum(2, true):sum(1, true):rsqrt())):split(width)
  local bias = weights:get(at .. "bias", { channels }):split(width)
  for group, layer in ipairs(positions) do
    weights:put(layer.weight, weight[group])
    weights:put(layer.bias, bias[group])
  end
end

---@type hm.Architecture
return {
  modality = "audio",
  config = options.merge(wav2vec.BASE, {
    hidden_act = "gelu",
    feat_extract_activation = "gelu",
    add_adapter = false,
    conv_pos_batch_norm = false,
  }),
  supported = {
    hidden_act = { "gelu" },
    feat_extract_activation = { "gelu" },
    feat_extract_norm = { "group", "layer" },
    add_adapter = { false },
    conv_pos_batch_norm = { false },
  },
  prefix = "wav2vec2.",
  -- stylua: ignore
  dropped = {
    "^masked_spec_embed$", "^lm_head%.", "^quantizer%.", "^project_q%.", "^project_hid%.", "^projector%.",
    "^classifier%.", "^layer_weights$",
  },
  defaults = { epochs = 2, batch = 8, unlabelled_batch = 8, evaluations = 4 },

  wants = function(config, folder)
    local path, layers = folder:path("config.json"), #config.conv_dim
    if #config.conv_kernel ~= layers or #config.conv_stride ~= layers then
      errors.raise("%s: conv_dim, conv_kernel and conv_stride must be equally long", path)
    elseif config.hidden_size % config.num_conv_pos_embedding_groups ~= 0 then
      errors.raise("%s: num_conv_pos_embedding_groups must divide hidden_size", path)
    end
    local given = folder:settings(PREPROCESSOR, { sampling_rate = 16000, do_normalize = true })
    return { options = { rate = given.sampling_rate }, standardise = given.do_normalize }
  end,

  build = function(config, _, input)
    return wav2vec.Encoder(config, input.standardise)
  end,

  load = function(model, weights, config)
    load_convolutions(model, weights, config)
    if model.projection_norm then
      weights:layer(model.projection_norm, "feature_projection.layer_norm")
    end
    weights:layer(model.projection, "feature_projection.projection")
    load_positions(model.positions, weights, config.hidden_size)
    weights:layer(model.norm, "encoder.layer_norm")
    for i, block in ipairs(model.blocks) do
      local at = ("encoder.layers.%d."):format(i - 1)
      weights:layer(block.qkv, at .. "attention.q_proj", at .. "attention.k_proj", at .. "attention.v_proj")
      weights:layer(block.out, at .. "attention.out_proj")
      weights:layer(block.norm1, at .. "layer_norm")
      weights:layer(block.up, at .. "feed_forward.intermediate_dense")
      weights:layer(block.down, at .. "feed_forward.output_dense")
      weights:layer(block.norm2, at .. "final_layer_norm")
    end
  end,

  layers = function(model)
    local first = { model.convolutions, model.projection, model.positions, model.projection_norm }
    local layers = { first, unpack(model.blocks) }
    if model.norm_last then
      layers[#layers] = { layers[#layers], model.norm }
    else
      table.insert(first, model.norm)
    end
    return layers
  end,
}
