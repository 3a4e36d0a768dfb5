-- BERT (Devlin et al., 2019) with its tokeniser. The tokens of a batch lie one after another, without
-- padding, and only attention knows where a text ends.
local engine = require("halfmoon.engine.text")
local errors = require("halfmoon.engine.errors")
local nn = require("halfmoon.nn")
local constructors = require("halfmoon.engine.constructors")
local ops = require("halfmoon.engine.ops")
local options = require("halfmoon.util.options")

---@class hm.BertShape
---@field width integer
---@field depth integer
---@field heads integer
---@field hidden integer inside a block's perceptron
---@field entries integer of the table of pieces
---@field positions integer
---@field segments integer
---@field eps number
---@field vocabulary string the text of a vocab.txt
---@field spelling hm.Spelling

local bert = {
  options = { max_tokens = 512, pooling = "mean", dropout = 0.1 },
  limits = { max_tokens = { 3, whole = true }, pooling = { "mean", "cls" }, dropout = { 0, 0.99 } },
}

local Block = nn.module({
  name = "BertBlock",

  init = function(self, shape, dropout)
    local width = shape.width
    self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
    self.up, self.down =
      nn.Linear(width, shape.hidden, { activation = "gelu" }), nn.Linear(shape.hidden, width)
    self.norm1, self.norm2 = nn.LayerNorm(width, shape.eps), nn.LayerNorm(width, shape.eps)
    self.heads, self.dropout = shape.heads, nn.Dropout(dropout)
  end,

  -- x is [N, width]. With `firsts`, only those tokens go on, one for each text.
  forward = function(self, x, starts, longest, firsts)
    local mixed = ops.packed_attention(self.qkv(x), starts, self.heads, firsts ~= nil, longest)
    x = self.norm1((firsts and x:index_select(1, firsts) or x) + self.dropout(self.out(mixed)))
    return self.norm2(x + self.dropout(self.down(self.up(x))))
  end,
})

---@param entries integer
---@param width integer
---@return hm.Module
local function embedding(entries, width)
  local layer = nn.Embedding(entries, width)
  layer.weight:detach():mul_(0.02)
  return layer
end

---@type fun(shape: hm.BertShape, chosen: table): hm.Module
bert.Bert = nn.module({
  name = "Bert",

  init = function(self, shape, chosen)
    local width = shape.width
    if width % shape.heads ~= 0 then
      errors.raise("BERT: %d heads do not divide a width of %d", shape.heads, width)
    end
    self.vocabulary, self.spelling = shape.vocabulary, options.merge(shape.spelling)
    self.max_tokens, self.pooling = math.min(chosen.max_tokens, shape.positions), chosen.pooling
    self.pieces, self.positions = embedding(shape.entries, width), embedding(shape.positions, width)
    self.segments, self.norm = embedding(shape.segments, width), nn.LayerNorm(width, shape.eps)
    self.dropout, self.blocks = nn.Dropout(chosen.dropout), {}
    for i = 1, shape.depth do
      self.blocks[i] = Block(shape, chosen.dropout)
    end
    self.features, self.linear_head = width, true
  end,

  -- The last hidden states [N, width], or with `first_only` those of each [CLS].
  -- Then where each text starts, and its length.
  tokens = function(self, texts, first_only)
    local ids, starts = engine.pieces(texts, self.vocabulary, self.spelling, self.max_tokens)
    local lengths = starts:narrow(1, 2, texts:count()) - starts:narrow(1, 1, texts:count())
    local longest = texts:count() > 0 and lengths:max():item() or 1
    starts = starts:to(self.norm.weight.device)
    local firsts = starts:narrow(1, 1, texts:count())
    local before = ops.sparse_spread(firsts:unsqueeze(2) - 1, starts, nil, #ids):flatten()
    local x = self.pieces(ids) + self.positions(constructors.arange(#ids) - before) + self.segments.weight[1]
    x = self.dropout(self.norm(x))
    for i, block in ipairs(self.blocks) do
      x = block(x, starts, longest, first_only and i == #self.blocks and firsts or nil)
    end
    return x, starts, lengths
  end,

  forward = function(self, texts)
    local x, starts, lengths = self:tokens(texts, self.pooling == "cls")
    return self.pooling == "cls" and x or ops.sparse_sum(x, starts) / lengths:unsqueeze(2)
  end,
})

---The number of pieces in a vocabulary, which is checked.
---@param path string for messages
---@param vocabulary string
---@param spelling hm.Spelling
---@return integer
function bert.count_pieces(path, vocabulary, spelling)
  local count, problem = engine.count_pieces(vocabulary, spelling)
  return count or errors.raise("%s: %s", path, problem) --[[@as integer]]
end

return bert
