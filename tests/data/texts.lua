-- Small sets of texts for the specs.
local data = require("halfmoon.data")
local Overrides = require("halfmoon.train.overrides")
local support = require("tests.support")

local texts = {}
local TOPICS =
  { pets = "cat dog fur paw tail bark purr vet", food = "soup rice bread salt oven bake stew dish" }
local COMMON = support.words("the a of and was very with our")

-- Rows of { label, text }: sentences on two topics.
function texts.rows(count)
  local rows, draw = {}, support.generator(7)
  for i = 1, count do
    local label, words = i % 2 == 0 and "pets" or "food", {}
    for w = 1, 6 + draw(6) do
      words[w] = (w % 2 == 0 and COMMON or support.words(TOPICS[label]))[draw(8)]
    end
    rows[i] = { label, table.concat(words, " ") }
  end
  return rows
end

-- `format` takes each row's label and text.
function texts.lines(rows, format)
  local lines = {}
  for i, row in ipairs(rows) do
    lines[i] = format:gsub("%u%u%u%u+", { LABEL = row[1], TEXT = row[2], NUMBER = i })
  end
  return table.concat(lines)
end

local FOLDER = support.temporary_folder()

function texts.save(name, contents)
  return support.write(FOLDER .. "/" .. name, contents)
end

function texts.choose(path, set, label)
  return data.choose({ dataset = path, label = label }, Overrides.new(set, {}))
end

-- The source, and all its texts as a batch.
function texts.read(path, set, label)
  local source = data.read(texts.choose(path, set, label), true)
  return source, (source.encode(source.labels:argsort()))
end

return texts
