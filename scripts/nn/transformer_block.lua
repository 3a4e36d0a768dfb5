-- A pre-norm transformer block: x += attention(norm(x)); x += mlp(norm(x)), with GELU.
local errors = require("halfmoon.engine.errors")
local layers = require("halfmoon.nn.layers")
local module = require("halfmoon.nn.module")
local ops = require("halfmoon.engine.ops")

---A layer's weight and bias, with each output multiplied by its `scale`, if there is one.
---@param layer hm.Module
---@param scale? hm.Tensor
---@return hm.Tensor weight
---@return hm.Tensor bias
local function scaled(layer, scale)
  if not scale then
    return layer.weight, layer.bias
  end
  return layer.weight * scale:unsqueeze(2), layer.bias * scale
end

---`hidden` is 4 * width by default. Call it on [B, T, width]; with a second argument of true it
---returns the first token alone, [B, 1, width], and skips the work that only the others need.
---@type fun(width: integer, heads: integer, hidden?: integer): hm.Module
return module.define({
  name = "TransformerBlock",

  init = function(self, width, heads, hidden)
    errors.expect_count("TransformerBlock: the width", width, 1)
    errors.expect_count("TransformerBlock: the number of heads", heads, 1)
    if width % heads ~= 0 then
      errors.raise("TransformerBlock: %d heads do not divide a width of %d", heads, width)
    end
    hidden = hidden or (4 * width)
    self.heads = heads
    self.norm1, self.norm2 = layers.LayerNorm(width), layers.LayerNorm(width)
    self.qkv, self.out = layers.Linear(width, 3 * width), layers.Linear(width, width)
    self.up = layers.Linear(width, hidden)
    self.down = layers.Linear(hidden, width)
  end,

  forward = function(self, x, first_only)
    local out, out_bias = scaled(self.out, self.out_scale)
    local down, down_bias = scaled(self.down, self.down_scale)
    -- stylua: ignore
    return ops.transformer_block(
      x,
      self.norm1.weight, self.norm1.bias, self.qkv.weight, self.qkv.bias, out, out_bias,
      self.norm2.weight, self.norm2.bias, self.up.weight, self.up.bias, down, down_bias,
      self.heads, first_only, self.norm1.eps
    )
  end,
})
