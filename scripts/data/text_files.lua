-- Which files hold text, and which of their columns are the text, its translations and the label.
local errors = require("halfmoon.engine.errors")
local options = require("halfmoon.util.options")
local TableFile = require("halfmoon.engine.table")
local tables = require("halfmoon.data.table")

local SAMPLED_ROWS, MOST_FILES, MOST_OTHER_COLUMNS = 200, 32, 2
local SENTENCE, PHRASE = 5, 3 -- words
local FORMATS = options.keys("csv tsv json jsonl ndjson")
local PARTS = { train = 1, dev = 2, val = 2, valid = 2, validation = 2, test = 3 }
local LABELS = options.keys("label labels class category target sentiment")

local text_files = {}

---@class hm.ColumnSurvey
---@field words number the mean over cells that are not empty, or 0 if most cells repeat another
---@field bytes integer
---@field filled integer
---@field distinct integer

---@param file hm.TableFile
---@param column integer
---@return hm.ColumnSurvey
local function survey(file, column)
  local found, seen, words = { bytes = 0, filled = 0, distinct = 0 }, {}, 0
  local count = math.min(file.rows, SAMPLED_ROWS)
  for i = 1, count do
    local cell = file:cell(math.ceil(i * file.rows / count), column)
    if cell ~= "" then
      found.bytes, found.filled = found.bytes + #cell, found.filled + 1
      found.distinct, seen[cell] = found.distinct + (seen[cell] and 0 or 1), true
      -- A word starts with a letter. Two characters of a script without spaces count as one.
      local spaced = select(2, (" " .. cell):gsub("%s[%a\195-\223\225\226]", ""))
      words = words + spaced + select(2, cell:gsub("[\224\227-\237]", "")) / 2
    end
  end
  found.words = 2 * found.distinct > found.filled and words / found.filled or 0
  return found
end

---The files of a folder or archive that are a set's parts, in order, if there is one to train on.
---@param names string[]
---@return string[]? files
---@return boolean? has_test whether the last is the test part
function text_files.parts(names)
  local found = { {}, {}, {} }
  for _, name in ipairs(#names <= MOST_FILES and names or {}) do
    local part, format = name:lower():gsub("%.gz$", ""):match("([^/]*)%.(%a+)$")
    if PARTS[part] and FORMATS[format] then
      table.insert(found[PARTS[part]], name)
    end
  end
  local files = {}
  for _, alike in ipairs(found) do
    if #alike > 1 then
      errors.raise("%s and %s are the same part of a set; keep one, or name one file", alike[1], alike[2])
    end
    files[#files + 1] = alike[1]
  end
  return found[1][1] and files, found[3][1] ~= nil
end

---Whether a file is JSON, or has a column of sentences and hardly any columns without words.
---@param path string
---@param encoding? string
---@return boolean
function text_files.holds_text(path, encoding)
  local format = path:lower():gsub("%.gz$", ""):match("%.(%a+)$")
  if FORMATS[format] and format:find("json") then
    return true
  end
  local sample = { prose = true, sample = true, header = false, encoding = encoding and tostring(encoding) }
  local readable, file = pcall(TableFile.read, { path }, sample) -- if not, the table reader says why
  local most, others = 0, 0
  for column = 1, readable and #file.names or 0 do
    local found = survey(file, column)
    most = math.max(most, found.words)
    others = others + (found.words < PHRASE and found.filled > 1 and 1 or 0)
    if others > MOST_OTHER_COLUMNS then
      return false
    end
  end
  return most >= SENTENCE
end

---The column with a usual name, or else the one without words that has the fewest values.
---@param names string[]
---@param free table<integer, hm.ColumnSurvey>
---@return integer?
local function guess_label(names, free)
  local best, fewest = nil, math.huge
  for column, name in ipairs(names) do
    local found = free[column]
    local values = found and found.words < PHRASE and found.distinct > 1 and found.distinct
    values = found and LABELS[name:lower()] and (name:lower() == "label" and -1 or 0) or values
    if values and values <= fewest then
      best, fewest = column, values
    end
  end
  return best
end

---The columns of phrases, or else the longest.
---@param count integer
---@param free table<integer, hm.ColumnSurvey>
---@return integer[]
local function guess_text(count, free)
  local columns, longest = {}, nil
  for column = 1, count do
    if free[column] then
      columns[#columns + 1] = free[column].words >= PHRASE and column or nil
      longest = (not longest or free[column].bytes > free[longest].bytes) and column or longest
    end
  end
  return #columns > 0 and columns or { longest }
end

---@param file hm.TableFile
---@param choice hm.DataChoice
---@param place string
---@return { label: integer, text: integer[], translations: integer[] }
function text_files.columns(file, choice, place)
  local free, chosen = {}, { text = {}, translations = {} }
  for column = 1, #file.names do
    free[column] = survey(file, column)
  end
  local function take(wanted)
    local column = tables.find_column(file.names, wanted, place)
    if not free[column] then
      errors.wrong_call(
        "%s: column %s is named twice among --label, data.text and data.translations",
        place,
        wanted
      )
    end
    free[column] = nil
    return column
  end
  for _, role in ipairs({ "text", "translations" }) do
    for i, wanted in ipairs(options.list(choice.options[role])) do
      chosen[role][i] = take(wanted)
    end
  end
  for column, name in ipairs(#chosen.translations == 0 and file.names or {}) do
    chosen.translations[#chosen.translations + 1] = free[column]
        and name:lower():find("^aug_%d+$")
        and take(column)
      or nil
  end
  local label = choice.label or choice.descriptor.label or guess_label(file.names, free)
  chosen.label = take(label or errors.raise("%s: no column looks like a label; name it with --label", place))
  chosen.text = #chosen.text > 0 and chosen.text or guess_text(#file.names, free)
  if #chosen.text == 0 then
    errors.raise(
      "%s: there is no column besides the label; if the separator is unusual, set data.separator",
      place
    )
  end
  return chosen
end

return text_files
