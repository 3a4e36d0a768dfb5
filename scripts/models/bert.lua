-- BERT from random weights, on an uncased vocabulary. The defaults are BERT-base.
local bert = require("halfmoon.nn.bert")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local Texts = require("halfmoon.data.text_rows")

local UNCASED = { lower_case = true, strip_accents = true, split_ideographs = true }

return hm.model({
  name = "bert",
  about = "BERT from random weights, of any size; BERT-base by default",
  options = options.merge(bert.options, { vocabulary = "", width = 768, depth = 12, heads = 12 }),
  limits = options.merge(bert.limits, {
    max_tokens = { 3, 8192, whole = true },
    width = { 1, 8192, whole = true },
    depth = { 1, 100, whole = true },
    heads = { 1, whole = true },
  }),

  build = function(chosen, input)
    Texts.expect("bert", input)
    if chosen.vocabulary == "" then
      errors.wrong_call(
        "the model 'bert' starts from random weights, and needs model.vocabulary, the path of a vocab.txt; "
          .. "the published one is --model hf:google-bert/bert-base-uncased"
      )
    end
    local vocabulary = files.read(chosen.vocabulary)
    return bert.Bert({
      width = chosen.width,
      depth = chosen.depth,
      heads = chosen.heads,
      hidden = 4 * chosen.width,
      entries = bert.count_pieces(chosen.vocabulary, vocabulary, UNCASED),
      positions = chosen.max_tokens,
      segments = 2,
      eps = 1e-12,
      vocabulary = vocabulary,
      spelling = UNCASED,
    }, chosen)
  end,
})
