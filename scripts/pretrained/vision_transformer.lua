-- What ViT and DINOv2 share: the bundled `vit`, with the published position table resized to the images.
local constructors = require("halfmoon.engine.constructors")
local definition = require("halfmoon.train.definition")
local errors = require("halfmoon.engine.errors")
local joining = require("halfmoon.engine.tensor.shape")

local transformer = {}

---@param config table
---@param hidden integer the width inside a block's perceptron
---@param input table
---@return hm.Module
function transformer.build(config, hidden, input)
  local patch = config.patch_size
  if input.height % patch ~= 0 then
    errors.wrong_call("'data.size' must be a multiple of the model's patch, %d; got %d", patch, input.height)
  end
  return definition.find("model", "vit").build({
    width = config.hidden_size,
    depth = config.num_hidden_layers,
    heads = config.num_attention_heads,
    hidden = hidden,
    patch = patch,
    eps = config.layer_norm_eps,
  }, input)
end

---Keys' cubic kernel, with PyTorch's a = -0.75.
---@param x number from 0 to 2
---@return number
local function cubic(x)
  return x <= 1 and (1.25 * x - 2.25) * x * x + 1 or -0.75 * (((x - 5) * x + 8) * x - 4)
end

---The matrix [to, from] of bicubic interpolation between cell centres, with the ends repeated.
---@param from integer
---@param to integer
---@return hm.Tensor
local function interpolation(from, to)
  local matrix = constructors.zeros(to, from):tolist()
  for i, row in ipairs(matrix) do
    local centre = (i - 0.5) * from / to + 0.5
    for tap = math.floor(centre) - 1, math.floor(centre) + 2 do
      local at = math.min(math.max(tap, 1), from)
      row[at] = row[at] + cubic(math.abs(tap - centre))
    end
  end
  return constructors.tensor(matrix)
end

---[1 + from^2, D] to [1 + to^2, D]. The class token's row stays.
---@param positions hm.Tensor
---@param from integer
---@param to integer
---@return hm.Tensor
local function resized(positions, from, to)
  local matrix, width = interpolation(from, to), positions:size(2)
  local rows = matrix:matmul(positions:narrow(1, 2, from ^ 2):reshape(from, from * width))
  local grid = matrix:matmul(rows:reshape(to, from, width))
  return joining.cat({ positions:narrow(1, 1, 1), grid:reshape(to ^ 2, width) })
end

---@param model hm.Module
---@param weights hm.Weights
---@param config table
---@param load_block fun(block: hm.Module, at: string) fills all but the queries, keys and values
function transformer.load(model, weights, config, load_block)
  local from, width = math.floor(config.image_size / config.patch_size), config.hidden_size
  local positions = weights:get("embeddings.position_embeddings", { 1, 1 + from ^ 2, width })
  weights:put(model.position, resized(positions:select(1, 1), from, math.sqrt(#model.position - 1)))
  weights:tensor(model.class, "embeddings.cls_token")
  weights:layer(model.patches, "embeddings.patch_embeddings.projection")
  for i, block in ipairs(model.blocks) do
    local at = ("encoder.layer.%d."):format(i - 1)
    local attention = at .. "attention.attention."
    weights:layer(block.qkv, attention .. "query", attention .. "key", attention .. "value")
    load_block(block, at)
  end
  weights:layer(model.norm, "layernorm")
end

---@param model hm.Module
---@return table[]
function transformer.layers(model)
  local layers = { { model.patches, model.class, model.position }, unpack(model.blocks) }
  layers[#layers] = { layers[#layers], model.norm }
  return layers
end

return transformer
