-- The vision transformer (Dosovitskiy et al., 2021): a token for each patch, and the features read from
-- a class token. The defaults are ViT-S.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local vision = require("halfmoon.nn.vision")
local nn = hm.nn

local ViT = nn.module({
  name = "ViT",

  init = function(self, options, input)
    vision.expect_images("vit", input)
    local width, side = options.width, math.min(input.height, input.width)
    local patch = options.patch > 0 and options.patch or side > 64 and 16 or math.min(4, side)
    if input.height % patch ~= 0 or input.width % patch ~= 0 then
      local message = "'model.patch' must divide the images' sides, %d and %d; got %d"
      errors.wrong_call(message, input.height, input.width, patch)
    end
    self.patches = nn.Conv2d(input.channels, width, patch, { stride = patch })
    self.class = nn.Parameter(hm.randn(1, 1, width) * 0.02)
    self.position = nn.Parameter(hm.randn(1 + input.height * input.width / patch ^ 2, width) * 0.02)
    self.blocks, self.norm = {}, nn.LayerNorm(width, options.eps)
    for i = 1, options.depth do
      self.blocks[i] = nn.TransformerBlock(width, options.heads, options.hidden)
      self.blocks[i].norm1.eps, self.blocks[i].norm2.eps = options.eps, options.eps
    end
    self.features, self.linear_head = width, true
  end,

  ---The hidden states, [B, T, width]; or [B, 1, width], of the class token alone.
  tokens = function(self, rows, class_only)
    local count, width = #rows.pixels, self.features
    local patches = self.patches(rows.pixels):reshape(count, #self.position - 1, width)
    local x = hm.cat({ self.class:expand(count, 1, width), patches }, 2) + self.position
    for i, block in ipairs(self.blocks) do
      x = block(x, class_only and i == #self.blocks)
    end
    return self.norm(x)
  end,

  forward = function(self, rows)
    return self:tokens(rows, true):select(2, 1)
  end,
})

return hm.model({
  name = "vit",
  about = "a vision transformer of any size and patch; ViT-S by default",
  options = { width = 384, depth = 12, heads = 6, patch = 0, eps = 1e-6 },
  limits = {
    width = { 1, 8192, whole = true },
    depth = { 1, 100, whole = true },
    heads = { 1, whole = true },
    patch = { 0, 1024, whole = true }, -- 0 is 4 for small images and 16 for large ones
    eps = { 1e-30 },
  },
  build = ViT,
})
