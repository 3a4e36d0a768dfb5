-- ResNet (He et al., 2016), as `transformers` publishes it.
local errors = require("halfmoon.engine.errors")
local images = require("halfmoon.pretrained.images")
local joining = require("halfmoon.engine.tensor.shape")
local ResNet = require("halfmoon.nn.resnet")

---@param weights hm.Weights
---@param conv hm.Module
---@param norm hm.Module
---@param at string
local function load_pair(weights, conv, norm, at)
  weights:layer(conv, at .. ".convolution")
  weights:layer(norm, at .. ".normalization")
  local moments, shape = at .. ".normalization.running_", norm.weight:size()
  weights:put(
    norm.running,
    joining.cat({ weights:get(moments .. "mean", shape), weights:get(moments .. "var", shape) })
  )
end

---@type hm.Architecture
return {
  modality = "image",
  frozen_defaults = images.frozen_defaults,
  config = {
    embedding_size = 64,
    hidden_sizes = { 256, 512, 1024, 2048 },
    depths = { 3, 4, 6, 3 },
    layer_type = "bottleneck",
    hidden_act = "relu",
    num_channels = 3,
    downsample_in_first_stage = false,
    downsample_in_bottleneck = false,
  },
  supported = {
    layer_type = { "bottleneck", "basic" },
    hidden_act = { "relu" },
    num_channels = { 3 },
    downsample_in_first_stage = { false },
    downsample_in_bottleneck = { false },
  },
  prefix = "resnet.",
  dropped = { "^classifier%.", "%.num_batches_tracked$" },

  wants = function(config, folder)
    if #config.depths ~= #config.hidden_sizes then
      errors.raise("%s: 'depths' and 'hidden_sizes' must be equally long", folder:path("config.json"))
    end
    return images.wants(config, folder)
  end,

  build = function(config, _, input)
    local layout = { stem = config.embedding_size, widths = config.hidden_sizes, depths = config.depths }
    layout.basic = config.layer_type == "basic"
    return ResNet(input.channels, layout, 0.1)
  end,

  load = function(model, weights, config)
    load_pair(weights, model.conv1, model.bn1, "embedder.embedder")
    local count = 0
    for stage, depth in ipairs(config.depths) do
      for i = 1, depth do
        count = count + 1
        local block, at = model.blocks[count], ("encoder.stages.%d.layers.%d."):format(stage - 1, i - 1)
        for n = 1, block.conv3 and 3 or 2 do
          load_pair(weights, block["conv" .. n], block["bn" .. n], at .. "layer." .. n - 1)
        end
        if block.downsample then
          load_pair(weights, block.downsample[1], block.downsample[2], at .. "shortcut")
        end
      end
    end
  end,

  layers = function(model)
    return { { model.conv1, model.bn1 }, unpack(model.blocks) }
  end,
}
