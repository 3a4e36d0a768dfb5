-- Reading tables from text, for the specs in this folder.
local support = require("tests.support")
local TableFile = require("halfmoon.engine.table")

local tables = {}
local folder

function tables.save(text, name)
  folder = folder or support.temporary_folder()
  return support.write(folder .. "/" .. (name or "t.csv"), text)
end

-- Returns { names, kinds, columns } with "?" for a missing cell, and the notes as one string.
function tables.describe(file, wanted)
  local result = { names = file.names, kinds = file:parse(wanted or {}), columns = {} }
  for c, kind in ipairs(result.kinds) do
    result.columns[c] = {}
    if kind ~= "skipped" then
      local values, levels = file:column(c)
      for row, value in ipairs(values:tolist()) do
        local number = kind == "numeric" and value == value and tonumber(("%.7g"):format(value))
        result.columns[c][row] = number or levels[value] or "?"
      end
    end
  end
  return result, table.concat(file.notes, "\n")
end

function tables.read(text, format, wanted)
  return tables.describe(TableFile.read({ tables.save(text) }, format or {}), wanted)
end

-- Reads the cells as the first column of a semicolon file; returns their values and the notes.
function tables.column(cells, format, kind)
  local lines = { "x;label" }
  for i, cell in ipairs(cells) do
    lines[i + 1] = cell .. ";yes"
  end
  local result, notes = tables.read(table.concat(lines, "\n"), format, { kind })
  return result.columns[1], notes
end

tables.HEADER = "city,age,income,joined,label\n"
tables.ROWS = [[
Paris,31,1200.5,2024-01-31,yes
New York,45,-80.25,2024-02-01,no
Zürich,,3300,2023-12-25,yes
Paris,52,0.75,2024-03-15,no
Paris,23,410,,yes
Zürich,38,95.5,2024-06-30,no
Paris,61,7,2024-07-04,yes
Zürich,29,18,2024-08-09,no
]]
tables.CSV = tables.HEADER .. tables.ROWS

tables.ARFF = [[
% The same table.
@RELATION people

@attribute city { Paris, 'New York', "Zürich", Unused }
@ATTRIBUTE 'age' INTEGER
@attribute income real % a comment
@attribute joined date "yyyy-MM-dd"
@attribute label{yes,no}
@data
]] .. tables.ROWS:gsub("New York", "'%0'"):gsub(",,", ",?,")

return tables
