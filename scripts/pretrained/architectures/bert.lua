-- BERT (Devlin et al., 2019), and models of its form with a WordPiece vocabulary, such as MiniLM.
local bert = require("halfmoon.nn.bert")
local errors = require("halfmoon.engine.errors")

local TOKENISER = "tokenizer_config.json"
local TOKENISER_DEFAULTS = {
  tokenizer_class = "BertTokenizer",
  do_lower_case = true,
  tokenize_chinese_chars = true,
}

---@param config table
---@param folder hm.ModelFolder
---@return { vocabulary: string, spelling: hm.Spelling }
local function read_tokeniser(config, folder)
  local supported = { tokenizer_class = { "BertTokenizer", "BertTokenizerFast" } }
  local given = folder:settings(TOKENISER, TOKENISER_DEFAULTS, supported)
  local strip = folder:json(TOKENISER).strip_accents
  local spelling = {
    lower_case = given.do_lower_case,
    strip_accents = strip == true or strip ~= false and given.do_lower_case,
    split_ideographs = given.tokenize_chinese_chars,
  }
  local vocabulary, path = folder:read("vocab.txt"), folder:path("vocab.txt")
  local count = bert.count_pieces(path, vocabulary, spelling)
  if count > config.vocab_size then
    errors.raise(
      "%s: it has %d lines, but config.json has a vocab_size of %d",
      path,
      count,
      config.vocab_size
    )
  end
  return { vocabulary = vocabulary, spelling = spelling }
end

---@type hm.Architecture
return {
  modality = "text",
  config = {
    vocab_size = 30522,
    hidden_size = 768,
    num_hidden_layers = 12,
    num_attention_heads = 12,
    intermediate_size = 3072,
    max_position_embeddings = 512,
    type_vocab_size = 2,
    layer_norm_eps = 1e-12,
    hidden_act = "gelu",
    position_embedding_type = "absolute",
    is_decoder = false,
  },
  supported = { hidden_act = { "gelu" }, position_embedding_type = { "absolute" }, is_decoder = { false } },
  prefix = "bert.",
  renamed = { { "%.gamma$", ".weight" }, { "%.beta$", ".bias" } },
  dropped = { "^cls%.", "^pooler%.", "^classifier%.", "^qa_outputs%.", "^embeddings%.position_ids$" },
  options = bert.options,
  limits = bert.limits,
  defaults = { batch = 8, unlabelled_batch = 8, evaluations = 6 },
  wants = read_tokeniser,

  build = function(config, chosen, input)
    return bert.Bert({
      width = config.hidden_size,
      depth = config.num_hidden_layers,
      heads = config.num_attention_heads,
      hidden = config.intermediate_size,
      entries = config.vocab_size,
      positions = config.max_position_embeddings,
      segments = config.type_vocab_size,
      eps = config.layer_norm_eps,
      vocabulary = input.wanted.vocabulary,
      spelling = input.wanted.spelling,
    }, chosen)
  end,

  load = function(model, weights)
    weights:layer(model.pieces, "embeddings.word_embeddings")
    weights:layer(model.positions, "embeddings.position_embeddings")
    weights:layer(model.segments, "embeddings.token_type_embeddings")
    weights:layer(model.norm, "embeddings.LayerNorm")
    for i, block in ipairs(model.blocks) do
      local at = ("encoder.layer.%d."):format(i - 1)
      local attention = at .. "attention.self."
      weights:layer(block.qkv, attention .. "query", attention .. "key", attention .. "value")
      weights:layer(block.out, at .. "attention.output.dense")
      weights:layer(block.norm1, at .. "attention.output.LayerNorm")
      weights:layer(block.up, at .. "intermediate.dense")
      weights:layer(block.down, at .. "output.dense")
      weights:layer(block.norm2, at .. "output.LayerNorm")
    end
  end,

  layers = function(model)
    return { { model.pieces, model.positions, model.segments, model.norm }, unpack(model.blocks) }
  end,
}
