-- Sorted keys, and suggestions for misspelt names.
local errors = require("halfmoon.engine.errors")

local names = {}

local function in_order(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  elseif type(a) == "number" or type(a) == "string" then
    return a < b
  end
  return tostring(a) < tostring(b)
end

---Numbers first, then strings. The order of `pairs` differs from launch to launch.
---@param map table
---@return any[]
function names.sorted(map)
  local keys = {}
  for key in next, map do
    keys[#keys + 1] = key
  end
  table.sort(keys, in_order)
  return keys
end

---Edit distance, with a swap of neighbours as one edit.
---@param a string
---@param b string
---@return integer
function names.distance(a, b)
  local older, previous = {}, {}
  for j = 0, #b do
    previous[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
    older, previous = previous, row
  end
  return previous[#b]
end

---@param name string
---@param known string[]
---@return string?
local function nearest(name, known)
  local best, least = nil, math.max(2, #name / 3) + 0.5
  for _, candidate in ipairs(known) do
    local lower = candidate:lower()
    local distance = math.min(
      names.distance(name, lower),
      names.distance(name, lower:match("[^.]*$")) + 0.25, -- "threshold" for "rule.threshold"
      #name >= 3 and lower:find(name, 1, true) and 2.25 or math.huge
    )
    if distance < least then
      best, least = candidate, distance
    end
  end
  return best
end

---"unknown method 'fixmach'; did you mean 'fixmatch'?"
---@param kind string
---@param name any
---@param known string[]
---@return string
function names.unknown(kind, name, known)
  local text = tostring(name):sub(1, 100)
  local message, guess = ("unknown %s '%s'"):format(kind, text), nearest(text:lower(), known)
  if guess then
    return ("%s; did you mean '%s'?"):format(message, guess)
  elseif #known > 0 and #known <= 40 then
    return ("%s; choose from %s"):format(message, table.concat(known, ", "))
  end
  return message
end

---`map[name]`, or an error that suggests a key.
---@generic T
---@param kind string
---@param map table<string, T>
---@param name any
---@return T
function names.pick(kind, map, name)
  local found = rawget(map, name)
  if found == nil then
    errors.wrong_call("%s", names.unknown(kind, name, names.sorted(map)))
  end
  return found
end

---Makes reading an absent key of `map` an error.
---@generic T: table
---@param kind string
---@param map T
---@return T
function names.strict(kind, map)
  return setmetatable(map, {
    __index = function(_, name)
      errors.raise("%s", names.unknown(kind, name, names.sorted(map)))
    end,
  })
end

return names
