-- For match_tokeniser.py and race_text.py: tokenises or embeds the texts of a file on a published model.
-- halfmoon text_pass.lua tokenise|embed MODEL TEXTS RESULT THREADS
local engine = require("halfmoon.engine.text")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local pretrained = require("halfmoon.pretrained")
local Texts = require("halfmoon.data.text_rows")

local job, name, source, target, threads = ...
hm.configure({ device = "cpu", threads = tonumber(threads) })
local found, texts, result = pretrained.find(name, true), Texts.new((hm.load(source))), {}
local model = job == "embed"
  and pretrained.load(found, options.merge(found.options), { wanted = found.wants })
local begun = hm.seconds()
if model then
  local parts = {}
  for first = 1, texts:count(), texts.at_once do
    local count = math.min(texts.at_once, texts:count() - first + 1)
    parts[#parts + 1] = hm.no_grad(model:eval(), texts:narrow(first, count))
  end
  result.features = hm.cat(parts)
else
  result.ids, result.starts = engine.pieces(texts, found.wants.vocabulary, found.wants.spelling, 2 ^ 30)
end
result.seconds = hm.tensor({ hm.seconds() - begun })
hm.save(target, result)
