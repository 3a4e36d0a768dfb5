-- Every combination of listed values.
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")

local grid = {}
local MOST_CELLS = 10000
-- Commas in these are part of the value.
local NOT_LISTS =
  { ["data.categorical"] = true, ["data.numeric"] = true, ["data.drop"] = true, ["data.separator"] = true }

---Each of `cells`, once for every value of the field `key`.
---@param cells table[]
---@param key string
---@param values any[]
---@return table[]
function grid.cross(cells, key, values)
  local crossed = {}
  if #cells * #values > MOST_CELLS then
    errors.wrong_call("a comparison has at most %d rows", MOST_CELLS)
  end
  for _, cell in ipairs(cells) do
    for i = 1, math.max(#values, 1) do
      crossed[#crossed + 1] = options.merge(cell, { [key] = values[i] })
    end
  end
  return crossed
end

---The values that an option is to take.
---@param key string
---@param value any
---@return any[]
function grid.values(key, value)
  if NOT_LISTS[key] or value == "" then
    return { type(value) == "table" and table.concat(value, ",") or value }
  end
  return options.list(value)
end

---The points of a `set` whose values may be lists.
---@param set table<string, any>
---@return table<string, any>[]
function grid.points(set)
  local points = { {} }
  for _, key in ipairs(names.sorted(set)) do
    points = grid.cross(points, key, grid.values(key, set[key]))
  end
  return points
end

---"a=1 b=2"
---@param set table<string, any>
---@return string
function grid.text(set)
  local pairs_text = {}
  for i, key in ipairs(names.sorted(set)) do
    pairs_text[i] = key .. "=" .. tostring(set[key])
  end
  return table.concat(pairs_text, " ")
end

---The points that differ for one row. An option that the row lacks must not repeat it.
---@param points table<string, any>[]
---@param resolve fun(point: table): hm.Overrides, any
---@param known table<string, boolean> gains the options that the row takes
---@return { set: table, shown: table, resolved: any }[]
function grid.taken(points, resolve, known)
  local cells, seen = {}, {}
  for _, point in ipairs(points) do
    local overrides, resolved = resolve(point)
    local cell = { set = {}, shown = {}, resolved = resolved }
    for key, value in pairs(point) do
      if overrides.known[key] then
        local shown = overrides.resolved[key]
        cell.set[key], cell.shown[key] = value, shown == nil and value or shown
      end
    end
    for key in pairs(overrides.known) do
      known[key] = true
    end
    local signature = grid.text(cell.set)
    cells[#cells + 1], seen[signature] = not seen[signature] and cell or nil, true
  end
  return cells
end

return grid
