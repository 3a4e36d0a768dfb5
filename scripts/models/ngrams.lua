-- A bag of word n-grams, as in fastText (Joulin et al., 2017): a text is the sum of its n-grams'
-- vectors, each weighted by its rarity. The vectors start from latent semantic analysis (Deerwester et
-- al., 1990) of the training texts, which needs no labels.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local ops = require("halfmoon.engine.ops")
local Texts = require("halfmoon.data.text_rows")
local nn = hm.nn

local BUCKETS, MOST_SURVEYED_BYTES, LEAST_TEXTS, ITERATIONS = 2 ^ 20, 2 ^ 23, 2, 4

---Makes the columns of x [V, D] orthonormal, by Gram and Schmidt. A dependent one becomes 0.
---@param x hm.Tensor
---@return hm.Tensor
local function orthonormal(x)
  local rows = x:t():clone()
  for i = 1, #rows do
    local row, earlier = rows:narrow(1, i, 1), rows:narrow(1, 1, i - 1)
    local least = 1e-4 * row:pow(2):sum():sqrt()
    row:copy_(row - row:matmul(earlier:t()):matmul(earlier))
    local length = row:pow(2):sum():sqrt()
    row:copy_(hm.where(length:gt(least), row / length, 0))
  end
  return rows:t():clone()
end

local Ngrams = nn.module({
  name = "Ngrams",

  init = function(self, options, input)
    Texts.expect("ngrams", input)
    local texts = input.texts -- in random order
    texts = texts:narrow(
      1,
      math.min(math.ceil(texts:count() * MOST_SURVEYED_BYTES / (#texts.bytes + 1)), texts:count())
    )
    local ids, starts = texts:ngrams(options.order, BUCKETS)
    local counts = ids:bincount(BUCKETS)
    local common = hm.arange(BUCKETS)[counts:ge(LEAST_TEXTS)]
    local size = math.min(options.vocabulary, #common)
    if size == 0 then
      errors.raise("no word is in %d of the training texts; is data.text the right column?", LEAST_TEXTS)
    end
    local kept = common[hm.argsort(-counts[common]):narrow(1, 1, size)]
    -- Every other n-gram shares the last entry, whose weight is 0.
    self.entry = hm.full({ BUCKETS }, size + 1, "i32"):scatter_(1, kept, hm.arange(size))
    self.rarity = hm.cat({ ((texts:count() + 1) / counts[kept]):log(), hm.zeros(1) })
    self.order, self.features, self.dropout = options.order, options.width, nn.Dropout(options.dropout)

    -- Subspace iteration on A^T A, where A holds each text's weights, scaled to a length of 1.
    local entries, vectors = self.entry[ids], hm.randn(size + 1, options.width)
    local rarity = self.rarity:unsqueeze(2)
    local scale = 1 / ops.sparse_sum(rarity:pow(2), starts, entries):clamp(1e-12)
    for _ = 1, options.analyse and ITERATIONS or 0 do
      local sums = ops.sparse_sum(rarity * vectors, starts, entries)
      vectors = orthonormal(rarity * ops.sparse_spread(scale * sums, starts, entries, size + 1))
    end
    self.vectors = nn.Parameter(options.analyse and vectors * math.sqrt(size) or vectors)
  end,

  forward = function(self, texts)
    local ids, starts = texts:ngrams(self.order, BUCKETS)
    local entries = self.entry[ids]
    local weighted = self.vectors:index_select(1, entries) * self.rarity[entries]:unsqueeze(2)
    return self.dropout(hm.normalize(ops.sparse_sum(weighted, starts)) * math.sqrt(self.features))
  end,
})

return hm.model({
  name = "ngrams",
  about = "a bag of word n-grams, which needs no download",
  options = { width = 32, order = 2, vocabulary = 30000, analyse = true, dropout = 0.1 },
  limits = {
    width = { 1, 1024, whole = true },
    order = { 1, 8, whole = true },
    vocabulary = { 1, BUCKETS, whole = true },
    dropout = { 0, 0.99 },
  },
  build = Ngrams,
})
