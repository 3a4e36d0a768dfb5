-- Checking options against their defaults, which also give their types.
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")

local options = {}

---A range `{ low, high }`, with `whole = true` for integers, or a list of the strings allowed.
---@alias hm.Limit { [integer]: number|string, whole: boolean? }

---@param name string
---@param value any
---@param limit hm.Limit
local function check_limit(name, value, limit)
  if type(value) == "string" then
    local allowed = {}
    for _, choice in ipairs(limit) do
      allowed[choice] = true
    end
    names.pick(name, allowed, value)
  elseif value < limit[1] or value > (limit[2] or math.huge) or (limit.whole and value % 1 ~= 0) then
    local range = limit[2] and ("from %.10g to %.10g"):format(limit[1], limit[2])
      or ("of at least %g"):format(limit[1])
    errors.wrong_call(
      "'%s' must be a %snumber %s, got %.10g",
      name,
      limit.whole and "whole " or "",
      range,
      value
    )
  end
end

---`value` in the type of `default`. Text, as from the command line, is converted.
---@param name string
---@param value any
---@param default any
---@param limit? hm.Limit
---@return any
function options.convert(name, value, default, limit)
  local wanted, converted = type(default), value
  if type(value) == "string" and wanted == "number" then
    converted = tonumber(value)
  elseif type(value) == "string" and wanted == "boolean" then
    converted = ({ ["true"] = true, ["false"] = false })[value:lower()]
  elseif wanted == "string" and (type(value) == "number" or type(value) == "boolean") then
    converted = tostring(value)
  end
  if type(converted) ~= wanted or converted ~= converted then
    errors.wrong_call("'%s' must be a %s, got '%s'", name, wanted, tostring(value))
  end
  if limit then
    check_limit(name, converted, limit)
  end
  return converted
end

---The defaults, overridden by `given`. An unknown key is an error.
---@param defaults table<string, any>
---@param given? table<string, any>
---@param limits? table<string, hm.Limit>
---@return table<string, any>
function options.resolve(defaults, given, limits)
  if type(given or {}) ~= "table" then
    errors.wrong_call("options must be a table of named values, got a %s", type(given))
  end
  local resolved = options.merge(defaults)
  for _, key in ipairs(names.sorted(given or {})) do
    local default = names.pick("option", defaults, key)
    resolved[key] = options.convert(key, (given or {})[key], default, limits and limits[key])
  end
  return resolved
end

---A new table with the fields of each argument; later ones win.
---@param ... table?
---@return table
function options.merge(...)
  local merged = {}
  for i = 1, select("#", ...) do
    for key, value in pairs(select(i, ...) or {}) do
      merged[key] = value
    end
  end
  return merged
end

---The items of "a, b" or of a list; any other value is one item.
---@param value any
---@return any[]
function options.list(value)
  if type(value) ~= "string" then
    return type(value) == "table" and (#value > 0 or not next(value)) and value or { value }
  end
  local items = {}
  for item in value:gmatch("[^,]+") do
    items[#items + 1] = item:match("^%s*(.-)%s*$")
  end
  return items
end

---The words of a text, as a set.
---@param words string
---@return table<string, boolean>
function options.keys(words)
  local keys = {}
  for word in words:gmatch("%S+") do
    keys[word] = true
  end
  return keys
end

---A command's main argument, given alone, first in a table or under `key`; and the other options.
---@param given any
---@param key string
---@return any subject
---@return table others
function options.subject(given, key)
  local others = type(given) == "table" and options.merge(given) or { given }
  local subject = others[key] or others[1]
  others[key], others[1] = nil, nil
  return subject, others
end

return options
