-- Text as a modality: a table's cells as texts, their classes, and the views.
local bundles = require("halfmoon.engine.bundle")
local constructors = require("halfmoon.engine.constructors")
local copy_notes = require("halfmoon.data.copy_notes")
local errors = require("halfmoon.engine.errors")
local options = require("halfmoon.util.options")
local statistics = require("halfmoon.engine.statistics")
local TableFile = require("halfmoon.engine.table")
local tables = require("halfmoon.data.table")
local text_files = require("halfmoon.data.text_files")
local Texts = require("halfmoon.data.text_rows")

local MOST_BYTES_SHOWN = 400

local modality = {
  model = "ngrams",
  epoch = 100,
  defaults = { epochs = 6, batch = 32, unlabelled_batch = 128, evaluations = 12 },
  options = {
    -- Lists of columns, by name or number.
    text = "",
    translations = "",
    separator = "auto",
    header = "auto",
    match_case = "auto",
    max_validation = 2000, -- rows
    -- A word's chance of each change in the strong view.
    drop = 0.2,
    mask = 0.1,
    swap = 0.1,
    translate = true,
    -- The same chances are multiplied by these.
    weak = 0,
    tta = 0.5,
  },
  limits = {
    header = tables.limits.header,
    match_case = tables.limits.match_case,
    max_validation = { 1, whole = true },
    drop = { 0, 1 },
    mask = { 0, 1 },
    swap = { 0, 1 },
    weak = { 0, 1 },
    tta = { 0, 1 },
  },
}

---@param choice hm.DataChoice
---@param paths string[]
---@return hm.TableFile
---@return integer test_rows how many of the last rows are a published test part
local function read_files(choice, paths)
  local format, has_test = options.merge(tables.format_of(choice), { prose = true }), false
  if #paths == 1 and bundles.is_bundle(paths[1]) then
    local bundle = bundles.open(paths[1])
    local parts, ends_with_test = text_files.parts(bundle.names)
    if not parts then
      errors.raise("%s: a set of texts needs a train.csv, train.tsv, train.json or train.jsonl", paths[1])
    end
    format.bundle, paths, has_test = bundle, parts or {}, ends_with_test or false
    for index, name in ipairs(bundle.names) do
      if name:lower():find("%.gz$") then
        bundle:decompress(index)
      end
    end
  end
  local file = TableFile.read(paths, format)
  return file, has_test and file:rows_of(#paths) or 0
end

---@param file hm.TableFile
---@param columns integer[]
---@return string
local function titles(file, columns)
  local listed = {}
  for i, column in ipairs(columns) do
    listed[i] = file.names[column] ~= "" and "'" .. file.names[column] .. "'" or column
  end
  return table.concat(listed, ", ")
end

---A text's start, on one line and in whole characters.
---@param text string
---@return string
local function shortened(text)
  text = text:gsub("%s+", " ")
  return #text <= MOST_BYTES_SHOWN and text
    or text:sub(1, MOST_BYTES_SHOWN):gsub("[\194-\244][\128-\191]*$", "") .. "…"
end

---@param choice hm.DataChoice
---@param paths string[]
---@return hm.Source
function modality.read(choice, paths)
  local descriptor, place = choice.descriptor, paths[1]
  local file, held_out = read_files(choice, paths)
  local columns, kinds = text_files.columns(file, choice, place), {}
  for column = 1, #file.names do
    kinds[column] = column == columns.label and "categorical" or "skipped"
  end
  file:parse(kinds)
  local labels, classes = file:column(columns.label)
  local known, label_title = labels:bool():sum():item(), titles(file, { columns.label })
  tables.check_classes(place, label_title, #classes, known)

  local escaped, is_translated = descriptor.escaped or false, #columns.translations > 0
  local translations = is_translated and file:texts(columns.translations, true, escaped) or nil
  local texts = Texts.new(file:texts(columns.text, false, escaped), translations)
  local test_rows = constructors.arange(file.rows):narrow(1, file.rows - held_out + 1, held_out)
  test_rows = test_rows[labels[test_rows]:bool()] -- any without a label join the pool

  local remarks = choice.path and file.notes or {}
  if choice.path then
    local found =
      "%s: %d texts (%d labelled, %d set aside for the test) in column %s, %d classes in column %s%s"
    local translated = is_translated and ", translations in " .. titles(file, columns.translations) or ""
    remarks[#remarks + 1] = found:format(
      place,
      file.rows,
      known,
      #test_rows,
      titles(file, columns.text),
      #classes,
      label_title,
      translated
    )
  end
  local differs = (descriptor.rows or file.rows) ~= file.rows
      and ("it has %d texts, and the whole set %d"):format(file.rows, descriptor.rows)
    or nil
  local others = translations or texts
  return {
    name = choice.name,
    labels = labels,
    classes = #(descriptor.classes or {}) == #classes and descriptor.classes or classes,
    test_rows = #test_rows > 0 and test_rows or nil,
    metric = "accuracy",
    notes = copy_notes(choice.name, differs),
    remarks = remarks,
    digest = statistics.digest({ texts.bytes, texts.starts, others.bytes, others.starts, labels, test_rows }),
    describe = function(rows)
      local lines = texts:plain(rows):strings()
      for i, text in ipairs(lines) do
        lines[i] = shortened(text)
      end
      return lines
    end,
    encode = function(training, _, wanted)
      return texts, { texts = texts:plain(training), wanted = wanted }
    end,
  }
end

---@param chosen table<string, any>
---@return table<string, function>
function modality.views(chosen)
  local views = { plain = Texts.plain }
  for name, share in pairs({ weak = chosen.weak, strong = 1, tta = chosen.tta }) do
    local chances = { share * chosen.drop, share * chosen.mask, share * chosen.swap }
    views[name] = function(texts, index)
      return texts:augment(index, chances, chosen.translate and name == "strong")
    end
  end
  return views
end

return modality
