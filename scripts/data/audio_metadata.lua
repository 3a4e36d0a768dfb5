-- Sounds whose classes and folds are in a table, with a header and a row for each.
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local TableFile = require("halfmoon.engine.table")

local FILE_COLUMNS = options.list("file_name, filename, fname, slice_file_name, file, path, audio")
local LABEL_COLUMNS = options.list("label, category, class")
local NO_LABEL = { [""] = true, ["?"] = true, NA = true, ["N/A"] = true, ["#N/A"] = true }

---What a table says of one sound.
---@class hm.ClipEntry
---@field file hm.ClipFile
---@field class? string
---@field fold? string
---@field is_test? boolean

---@class hm.Metadata
---@field path string
---@field cells hm.TableFile
---@field columns table<string, integer> by name, in lower case

local metadata = {}

---@param bundles hm.Bundle[]
---@param wanted string the end of its path
---@return hm.Metadata?
function metadata.open(bundles, wanted)
  for _, bundle in ipairs(bundles) do
    for _, name in ipairs(bundle.names) do
      if ("/" .. name):sub(-#wanted - 1):lower() == "/" .. wanted:lower() then
        local cells = TableFile.read({ name }, { bundle = bundle, encoding = bundle.encoding, header = true })
        local columns = {}
        for column, title in ipairs(cells.names) do
          columns[title:lower()] = columns[title:lower()] or column
        end
        return { path = bundle.path .. "/" .. name, cells = cells, columns = columns }
      end
    end
  end
  return nil
end

---@param sheet hm.Metadata
---@param titles string[] the first that is there counts
---@param remedy string
---@return integer
local function column_of(sheet, titles, remedy)
  for _, title in ipairs(titles) do
    if sheet.columns[title:lower()] then
      return sheet.columns[title:lower()]
    end
  end
  local message, present = "%s: no column is called %s, among %s%s", table.concat(sheet.cells.names, ", ")
  return errors.raise(message, sheet.path, table.concat(titles, " or "), present, remedy) --[[@as integer]]
end

---The sounds under each end of their paths, with and without the extension.
---@param sounds hm.ClipFile[]
---@return table<string, hm.ClipFile[]>
function metadata.index(sounds)
  local index = {}
  for _, sound in ipairs(sounds) do
    for first in ("/" .. sound.name):gmatch("()/") do
      local path = sound.name:sub(first --[[@as integer]])
      for _, key in ipairs({ path, path:match("(.*)%.") }) do
        index[key] = index[key] or {}
        table.insert(index[key], sound)
      end
    end
  end
  return index
end

---@param index table<string, hm.ClipFile[]>
---@param cell string
---@return hm.ClipFile? sound
---@return string? fault
local function find_sound(index, cell)
  local path = cell:gsub("\\", "/"):gsub("^%./", "")
  local found = index[path] or index[path:match("(.*)%.%w+$")] -- the files may have been converted since
  if not found then
    return nil, ("there is no sound '%s'"):format(cell)
  end
  return found[1], found[2] and ("'%s' could be %s or %s"):format(cell, found[1].name, found[2].name)
end

---@param sheet hm.Metadata
---@param index table<string, hm.ClipFile[]>
---@param label? string|integer the column of the classes
---@param only? { column: string, value: string } other rows are passed over
---@return hm.ClipEntry[]
function metadata.entries(sheet, index, label, only)
  local cells, number = sheet.cells, tonumber(label)
  local file_column = column_of(sheet, FILE_COLUMNS, "; the first row must be a header")
  local label_column = cells.names[number] and number
    or column_of(sheet, label and { tostring(label) } or LABEL_COLUMNS, "; --label names the classes' column")
  local only_column, entries, row_of = only and column_of(sheet, { only.column }, ""), {}, {}
  for row = 1, cells.rows do
    local function cell(column)
      return column and cells:cell(row, column)
    end
    if not only or cell(only_column):lower() == only.value then
      local file, fault = find_sound(index, cell(file_column))
      fault = fault or row_of[file] and ("%s is also in row %d"):format(cell(file_column), row_of[file])
      if fault or not file then
        return errors.raise("%s, row %d below the header: %s", sheet.path, row, fault) --[[@as table]]
      end
      local class, fold = cell(label_column), cell(sheet.columns.fold)
      row_of[file] = row
      entries[#entries + 1] = {
        file = file,
        class = not NO_LABEL[class] and class or nil,
        fold = fold ~= "" and fold and tostring(tonumber(fold) or fold) or nil,
        is_test = (cell(sheet.columns.split) or ""):lower():find("^test") ~= nil,
      }
    end
  end
  return entries
end

---Makes one fold the test part, if there are folds.
---@param entries hm.ClipEntry[]
---@param wanted string by default the last
function metadata.hold_out_fold(entries, wanted)
  local folds, last = {}, nil
  for _, entry in ipairs(entries) do
    folds[entry.fold or ""] = entry.fold
  end
  for _, fold in ipairs(names.sorted(folds)) do
    last = (tonumber(fold) or 0) >= (tonumber(last) or 0) and fold or last
  end
  if wanted ~= "" and not last then
    errors.wrong_call("'data.fold' needs a table of the sounds with a column 'fold'")
  end
  local fold = wanted ~= "" and names.pick("fold", folds, wanted) or last
  for _, entry in ipairs(fold and entries or {}) do
    entry.is_test = entry.fold == fold
  end
end

return metadata
