-- Tables as a modality: which column is which, the classes, and the views.
local constructors = require("halfmoon.engine.constructors")
local copy_notes = require("halfmoon.data.copy_notes")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local Rows = require("halfmoon.data.table_rows")
local TableFile = require("halfmoon.engine.table")

local MOST_CLASSES, MOST_CELLS_SHOWN = 5000, 100
local YES_OR_NO = { "auto", "false", "true" }
local SEPARATORS = { comma = ",", semicolon = ";", tab = "\t", space = " ", bar = "|" }

local modality = {
  model = "mlp",
  options = {
    weak = 0.1, -- the chance that a cell is swapped
    strong = 0.3,
    clip = 10, -- standardised numbers stop here
    min_count = 2,
    max_levels = 255,
    -- Lists of columns, by name or number.
    categorical = "",
    numeric = "",
    drop = "",
    separator = "auto",
    decimal = "auto",
    header = "auto",
    day_first = "auto",
    match_case = "auto",
  },
  limits = {
    weak = { 0, 1 },
    strong = { 0, 1 },
    clip = { 0.001 },
    min_count = { 1, 2 ^ 30, whole = true },
    max_levels = { 1, 2 ^ 20, whole = true },
    decimal = { "auto", "comma", "point" },
    header = YES_OR_NO,
    day_first = YES_OR_NO,
    match_case = YES_OR_NO,
  },
}

---@param choice hm.DataChoice
---@return hm.TableFormat
local function format_of(choice)
  local chosen, booleans = choice.options, { ["true"] = true, ["false"] = false }
  local separator = chosen.separator
  return {
    encoding = choice.encoding and tostring(choice.encoding),
    separator = #separator == 1 and separator
      or separator ~= "auto" and names.pick("separator", SEPARATORS, separator)
      or nil,
    decimal = ({ comma = ",", point = "." })[chosen.decimal],
    header = booleans[chosen.header],
    day_first = booleans[chosen.day_first],
    match_case = booleans[chosen.match_case],
  }
end

---A column's number from its name, in any letter case, or from its number; -1 is the last.
---@param headers string[]
---@param wanted string|integer
---@param place string
---@return integer
local function find_column(headers, wanted, place)
  for _, fold in ipairs({ tostring, string.lower }) do
    local found = {}
    for column, header in ipairs(headers) do
      found[#found + 1] = type(wanted) == "string" and fold(header) == fold(wanted) and column or nil
    end
    if #found > 1 then
      errors.wrong_call(
        "%s: columns %d and %d are both called '%s'; give a number",
        place,
        found[1],
        found[2],
        wanted
      )
    elseif found[1] then
      return found[1]
    end
  end
  local number = tonumber(wanted)
  if number and number % 1 == 0 and number ~= 0 and math.abs(number) <= #headers then
    return number % (#headers + 1) --[[@as integer]]
  elseif number or table.concat(headers) == "" then
    errors.wrong_call("%s has no column '%s'; give a number from 1 to %d", place, wanted, #headers)
  end
  return errors.wrong_call("%s: %s", place, names.unknown("column", wanted, headers)) --[[@as integer]]
end

modality.format_of, modality.find_column = format_of, find_column

---@return table<integer, hm.ColumnKind> kinds
---@return integer label
local function choose_columns(choice, headers, place, remarks)
  local kinds = {}
  -- A descriptor may work its columns out from the headings.
  local function given(value)
    return type(value) == "function" and value(headers) or value
  end
  -- pandas and R write their row numbers first, under an empty heading.
  if headers[1] == "" and (headers[2] or "") ~= "" then
    kinds[1], remarks[#remarks + 1] = "skipped", place .. ": left out column 1, which has no heading"
  end
  for _, lists in ipairs({ choice.descriptor, choice.options }) do
    for _, list in ipairs({ "numeric", "categorical", "drop" }) do
      for _, wanted in ipairs(options.list(given(lists[list]))) do
        kinds[find_column(headers, wanted, place)] = list == "drop" and "skipped" or list
      end
    end
  end
  local label = find_column(headers, choice.label or given(choice.descriptor.label) or -1, place)
  kinds[label] = "categorical"
  return kinds, label
end

---Merges the levels that `rename` gives one name.
---@return hm.Tensor labels
---@return string[] classes
local function merge_levels(labels, levels, rename)
  local classes, class_of, mapping = {}, {}, { 0 }
  for i, level in ipairs(levels) do
    local name = rename(level)
    if not class_of[name] then
      classes[#classes + 1] = name
      class_of[name] = #classes
    end
    mapping[i + 1] = class_of[name]
  end
  return constructors.tensor(mapping, "i32")[labels + 1], classes
end

---Fails unless the label column makes a task that can be learned.
---@param place string
---@param column string|integer as a message names it
---@param classes integer
---@param known integer the labelled rows
function modality.check_classes(place, column, classes, known)
  if classes < 2 or classes > math.min(known / 3, MOST_CLASSES) then
    errors.raise(
      "%s: the label, column %s, has %d different values in %d rows; it needs 2 to %d classes, "
        .. "with 3 rows a class on average (--label picks another column)",
      place,
      column,
      classes,
      known,
      MOST_CLASSES
    )
  end
end

---How this copy differs from the published set, if it does.
---@return string?
local function difference(descriptor, file)
  if not descriptor.rows then
    return nil
  elseif file.rows ~= descriptor.rows then
    return ("it has %d rows, and the whole set %d"):format(file.rows, descriptor.rows)
  elseif #file.names ~= descriptor.columns then
    return ("it has %d columns, and the whole set %d"):format(#file.names, descriptor.columns)
  end
  return descriptor.sha256 and descriptor.sha256 ~= file.digest and "its checksum differs" or nil
end

---A row's cells except its label, as "age=39, job=clerk", or bare where there are no headings.
---@param file hm.TableFile
---@param headers string[]
---@param label integer
---@param row integer
---@return string
local function row_text(file, headers, label, row)
  local cells = {}
  for column = 1, math.min(#file.names, MOST_CELLS_SHOWN) do
    local header = headers[column] or ""
    cells[#cells + 1] = column ~= label and header .. (header == "" and "" or "=") .. file:cell(row, column)
      or nil
  end
  return table.concat(cells, ", ") .. (#file.names > MOST_CELLS_SHOWN and ", …" or "")
end

---@param choice hm.DataChoice
---@param paths string[]
---@return hm.Source
function modality.read(choice, paths)
  local descriptor, place = choice.descriptor, paths[1]
  local file = TableFile.read(paths, format_of(choice))
  local remarks = choice.path and file.notes or {}
  local wanted, label = choose_columns(choice, descriptor.names or file.names, place, remarks)
  local counts = { numeric = 0, categorical = -1, skipped = 0 }
  for _, kind in ipairs(file:parse(wanted)) do
    counts[kind] = counts[kind] + 1
  end

  local labels, classes = file:column(label)
  if descriptor.rename then
    labels, classes = merge_levels(labels, classes, descriptor.rename)
  end
  local known = labels:bool():sum():item()
  local column = file.names[label] ~= "" and "'" .. file.names[label] .. "'" or label
  if counts.numeric + counts.categorical == 0 then
    errors.raise(
      "%s: there is no column besides the label; if the separator is unusual, set data.separator",
      place
    )
  end
  modality.check_classes(place, column, #classes, known)
  if choice.path then
    local found = "%s: %d rows (%d labelled), %d numeric and %d categorical columns, %d classes in column %s"
    remarks[#remarks + 1] =
      found:format(place, file.rows, known, counts.numeric, counts.categorical, #classes, column)
  end

  local differs = difference(descriptor, file)
  return {
    name = choice.name,
    labels = labels,
    classes = classes,
    metric = #classes == 2 and "auroc" or "accuracy",
    notes = copy_notes(choice.name, differs),
    remarks = remarks,
    digest = file.digest .. "/" .. label,
    describe = function(rows)
      local texts = {}
      for i, row in ipairs(rows:tolist()) do
        texts[i] = row_text(file, descriptor.names or file.names, label, row)
      end
      return texts
    end,
    encode = function(training, chosen)
      local encoding =
        { label = label, clip = chosen.clip, min_count = chosen.min_count, max_levels = chosen.max_levels }
      local rows, vocabulary = file:encode(training, encoding)
      local input = { numeric = counts.numeric, categorical = counts.categorical, vocabulary = vocabulary }
      input.missing = rows.missing ~= nil
      return Rows.new(rows), input
    end,
  }
end

---`tta` is another draw of the weak view.
---@param chosen table<string, any>
---@return table<string, function>
function modality.views(chosen)
  local views = {}
  for name, p in pairs({ plain = 0, weak = chosen.weak, strong = chosen.strong, tta = chosen.weak }) do
    views[name] = function(rows, index)
      return rows:swap(index, p)
    end
  end
  return views
end

return modality
