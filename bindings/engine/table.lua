-- The engine's table reader.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")

---@class hm.TableFile
---@field private handle ffi.cdata*
---@field private noted integer bytes of the engine's notes that are in `notes`
---@field rows integer
---@field names string[] "" for a column without a header
---@field notes string[] what was skipped or assumed; `parse` may add more
---@field digest string
local TableFile = {}
TableFile.__index = TableFile

---@alias hm.ColumnKind "auto"|"numeric"|"categorical"|"skipped"
local KINDS = { [0] = "auto", "numeric", "categorical", "skipped" }
local CHOICES = { [true] = C.HM_YES, [false] = C.HM_NO }

---@class hm.TableFormat
---@field encoding? string
---@field separator? string one character
---@field decimal? "."|","
---@field header? boolean
---@field day_first? boolean
---@field match_case? boolean
---@field prose? boolean cells may be running text, and the file may be JSON
---@field sample? boolean only the first rows are read
---@field bundle? hm.Bundle in which the paths are names

---@param paths string[]
---@param format hm.TableFormat what is left out is worked out from the file
---@return hm.TableFile
function TableFile.read(paths, format)
  local c_format = ffi.new("hm_table_format", {
    encoding = format.encoding,
    separator = format.separator and format.separator:byte() or 0,
    decimal = format.decimal and format.decimal:byte() or 0,
    header = CHOICES[format.header],
    day_first = CHOICES[format.day_first],
    match_case = CHOICES[format.match_case],
    prose = format.prose or false,
    sample = format.sample or false,
    bundle = format.bundle and format.bundle.handle,
  })
  local c_paths = ffi.new("const char *[?]", #paths, paths)
  local handle = ffi.gc(errors.check(C.hm_table_read(c_paths, #paths, c_format)), C.hm_table_release)
  local self = { handle = handle, rows = C.hm_table_rows(handle), names = {}, notes = {}, noted = 0 }
  self.digest = ffi.string(C.hm_table_get_digest(handle))
  for column = 1, C.hm_table_columns(handle) do
    self.names[column] = ffi.string(C.hm_table_get_name(handle, column))
  end
  setmetatable(self, TableFile):take_notes()
  return self
end

---Appends the engine's new notes.
---@package
function TableFile:take_notes()
  local text = ffi.string(C.hm_table_get_notes(self.handle))
  for note in text:sub(self.noted + 1):gmatch("[^\n]+") do
    table.insert(self.notes, note)
  end
  self.noted = #text
end

---Turns cells into values, and returns every column's kind.
---@param wanted table<integer, hm.ColumnKind>
---@return hm.ColumnKind[]
function TableFile:parse(wanted)
  local c_kinds, kinds = ffi.new("hm_column_kind[?]", #self.names), {}
  for column = 1, #self.names do
    c_kinds[column - 1] = "HM_COLUMN_" .. (wanted[column] or "auto"):upper()
  end
  errors.check(C.hm_table_parse(self.handle, c_kinds))
  self:take_notes()
  for column = 1, #self.names do
    kinds[column] = KINDS[tonumber(c_kinds[column - 1])]
  end
  return kinds
end

---@param column integer
---@return hm.Tensor values numbers, or levels from 1 with 0 for missing
---@return string[] levels
function TableFile:column(column)
  local levels = {}
  for level = 1, C.hm_table_levels(self.handle, column) do
    levels[level] = ffi.string(C.hm_table_get_level(self.handle, column, level))
  end
  return handles.own(C.hm_table_column(self.handle, column)), levels
end

---A cell as it was written.
---@param row integer
---@param column integer
---@return string
function TableFile:cell(row, column)
  local text = C.hm_table_get_cell(self.handle, row, column)
  if text == nil then
    errors.raise("the table has no cell in row %s, column %s", row, column)
  end
  return ffi.string(text)
end

---How many rows come from one of the files.
---@param file integer
---@return integer
function TableFile:rows_of(file)
  return C.hm_table_file_rows(self.handle, file)
end

---Each row's cells in `columns`, as one text or each `apart`.
---@param columns integer[]
---@param apart boolean
---@param escaped boolean whether a backslash and an n stand for a line break
---@return hm.TextTensors
function TableFile:texts(columns, apart, escaped)
  local listed = ffi.new("int[?]", #columns, columns)
  ---@type any
  local texts = ffi.new("hm_packed")
  errors.check(
    C.hm_table_texts(self.handle, ffi.new("hm_text_columns", listed, #columns, apart, escaped), texts)
  )
  return { bytes = handles.own(texts.items), starts = handles.own(texts.starts) }
end

---@class hm.TableRows
---@field numbers hm.Tensor [N, n]
---@field missing hm.Tensor? [N, n]
---@field codes hm.Tensor [N, c]

---@param training hm.Tensor the rows that statistics come from
---@param encoding { label: integer, clip: number, min_count: integer, max_levels: integer }
---@return hm.TableRows rows
---@return integer vocabulary
function TableFile:encode(training, encoding)
  ---@type any
  local features = ffi.new("hm_table_features")
  local c_encoding = ffi.new("hm_table_encoding", encoding)
  errors.check(
    C.hm_table_encode(self.handle, handles.pointer(handles.on_host(training)), c_encoding, features)
  )
  local rows = { numbers = handles.own(features.numbers), codes = handles.own(features.codes) }
  rows.missing = features.missing ~= nil and handles.own(features.missing) or nil
  return rows, features.vocabulary
end

return TableFile
