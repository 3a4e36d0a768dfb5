-- SAINT's column transformer (Somepalli et al., 2021): a token for each column, attention across
-- them, and the features read from a class token. Its attention across rows, which makes a
-- prediction depend on the rest of its batch, is the option `row_attention`.
local hm = require("halfmoon")
local ops = require("halfmoon.engine.ops")
local nn = hm.nn

local Transformer = nn.module({
  name = "ColumnTransformer",

  init = function(self, options, input)
    local width, tokens = options.width, 1 + input.numeric + input.categorical
    self.features = width
    self.scale = nn.Parameter(hm.randn(input.numeric, width) * options.spread)
    self.absent = input.missing and nn.Parameter(hm.randn(input.numeric, width) * options.spread) or nil
    self.table = nn.Parameter(hm.randn(input.vocabulary, width) * options.spread)
    self.class = nn.Parameter(hm.randn(width) * 0.02)
    self.position = nn.Parameter(hm.randn(tokens, width) * options.spread)
    self.dropout, self.norm = nn.Dropout(options.dropout), nn.LayerNorm(width)
    self.blocks, self.row_blocks = {}, {}
    for i = 1, options.depth do
      self.blocks[i] = nn.TransformerBlock(width, options.heads)
      self.row_blocks[i] = options.row_attention
          and nn.TransformerBlock(tokens * width, options.heads, 4 * width)
        or nil
    end
  end,

  forward = function(self, rows)
    -- stylua: ignore
    local x = self.dropout(ops.column_tokens(
      rows.numbers, self.scale, rows.codes, self.table, self.class, self.position, rows.missing, self.absent
    )) -- [B, T, D]
    for i, block in ipairs(self.blocks) do
      local across_rows = self.row_blocks[i]
      x = block(x, i == #self.blocks and not across_rows) -- only the class token leaves the last
      if across_rows and #x > 0 then
        x = across_rows(x:reshape(1, #x, -1)):reshape(x.shape)
      end
    end
    return self.norm(x:select(2, 1))
  end,
})

return hm.model({
  name = "transformer",
  about = "SAINT-style attention across columns, as in DAST",
  options = { width = 32, depth = 3, heads = 4, dropout = 0, spread = 0.1, row_attention = false },
  limits = {
    width = { 1, 4096, whole = true },
    depth = { 1, 100, whole = true },
    heads = { 1, whole = true },
    dropout = { 0, 0.99 },
    spread = { 0 }, -- the embeddings' standard deviation at the start
  },
  build = Transformer,
})
