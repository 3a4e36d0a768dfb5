-- A split as a table of `row,part`. Rows count from 1 through the data, and keep their order here.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local sources = require("halfmoon.train.sources")
local TableFile = require("halfmoon.engine.table")

local split_file = {}
local PARTS = { "labelled", "unlabelled", "validation", "test" }
local SPELLINGS =
  { labelled = 1, labeled = 1, unlabelled = 2, unlabeled = 2, validation = 3, val = 3, test = 4 }

---@param parts table<string, hm.Tensor>
---@return string
function split_file.text(parts)
  local pieces = { "row,part\n" }
  for _, name in ipairs(PARTS) do
    local ending = "," .. name .. "\n"
    pieces[#pieces + 1] = #parts[name] > 0 and table.concat(parts[name]:tolist(), ending) .. ending or ""
  end
  return table.concat(pieces)
end

---@param path string
---@return hm.Tensor rows
---@return hm.Tensor parts places in PARTS
local function read_columns(path)
  local file, column = TableFile.read({ path }, {}), {}
  for i, name in ipairs(file.names) do
    column[name:lower()] = i
  end
  if not (column.row and column.part) and #file.names ~= 2 then
    errors.raise("%s: a split needs the columns 'row' and 'part'", path)
  end
  local row = column.row or (column.part == 1 and 2 or 1)
  local part = column.part or (3 - row)
  file:parse({ [row] = "numeric", [part] = "categorical" })
  local codes, levels = file:column(part)
  local places = { 0 }
  for i, level in ipairs(levels) do
    places[i + 1] = SPELLINGS[level:lower()]
      or errors.raise("%s: %s", path, names.unknown("part", level, PARTS))
  end
  return file:column(row), constructors.tensor(places, "i32")[codes + 1]
end

---@param path string
---@param source hm.Source
---@param labels? integer|string what `--labels` says
---@return table<string, hm.Tensor>
function split_file.read(path, source, labels)
  sources.note(path)
  local rows, places = read_columns(path)
  local function refuse(mask, cause)
    if mask:any():item() == 1 then
      errors.raise("%s: row %.10g %s", path, rows[mask][1]:item(), cause)
    end
  end
  local total, blank = #source.labels, rows:isnan():nonzero()
  if #blank > 0 then
    errors.raise("%s: entry %d has no row number", path, blank[1]:item())
  end
  refuse(rows:ne(rows:round():clamp(1, total)), ("is not one of the data's, which are 1 to %d"):format(total))
  rows = rows:int()
  refuse(places:eq(0), "has no part")
  refuse(rows:bincount(total)[rows]:gt(1), "is listed twice")
  refuse(source.labels[rows]:eq(0):logical_and(places:ne(2)), "has no label, so it can only be unlabelled")

  local parts = {}
  for i, name in ipairs(PARTS) do
    parts[name] = rows[places:eq(i)]
    local counts = source.labels[parts[name]]:bincount(#source.classes)
    if i ~= 2 and #parts[name] == 0 then
      errors.raise("%s: no row is in the part '%s'", path, name)
    elseif i > 2 and source.metric == "auroc" and counts:min():item() == 0 then
      errors.raise("%s: the part '%s' needs both classes, to be scored by AUROC", path, name)
    end
  end
  if labels and tonumber(labels) ~= #parts.labelled then
    errors.wrong_call("%s labels %d rows; leave out --labels %s", path, #parts.labelled, labels)
  end
  return parts
end

return split_file
