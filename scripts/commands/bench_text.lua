-- The `bert` workload: FixMatch with BERT-base on random texts, tokenised in the step. Each length is a class
-- with one text in every part of the split, so every batch has each length once.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")

local SPECIAL = { "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]" }
local PIECES, PARTS = 30522, 4

---@param shape table<string, any>
---@return integer[]
local function lengths_of(shape)
  local lengths = {}
  for i, given in ipairs(options.list(shape.lengths)) do
    lengths[i] = options.convert("lengths", given, 0, { 3, 512, whole = true })
  end
  if #lengths < 2 then
    errors.wrong_call("'lengths' must list at least two numbers of tokens")
  end
  return lengths
end

---@type hm.Workload
return {
  method = "fixmatch",
  model = "bert",
  options = { lengths = "33,41,45,49,53,57,62,77" }, -- the middle of each eighth of AG News
  limits = {},

  set = function(shape, model, folder)
    local batch = #lengths_of(shape)
    return {
      batch = batch,
      unlabelled_batch = batch,
      weight_decay = 5e-4,
      ["data.modality"] = "text",
      ["data.validation"] = 1 / PARTS,
      ["data.test"] = 1 / PARTS,
      ["data.drop"] = 0, -- which would shorten the strong view
      ["model.vocabulary"] = model == "bert" and folder .. "/vocab.txt" or nil,
    }
  end,

  write = function(folder, shape)
    local pieces, lines = { unpack(SPECIAL) }, { "label,text" }
    for id = #SPECIAL + 1, PIECES do
      pieces[id] = "w" .. id
    end
    for class, length in ipairs(lengths_of(shape)) do
      for _, ids in ipairs(hm.randint(#SPECIAL + 1, PIECES, { PARTS, length - 2 }):tolist()) do
        lines[#lines + 1] = class .. ",w" .. table.concat(ids, " w")
      end
    end
    files.write(folder .. "/vocab.txt", table.concat(pieces, "\n"))
    files.write(folder .. "/texts.csv", table.concat(lines, "\n"))
    return folder .. "/texts.csv"
  end,
}
