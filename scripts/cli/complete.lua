-- Tab completion of globals, fields and methods.
local handles = require("halfmoon.engine.handles")
local tensor = require("halfmoon.engine.tensor")

---The string keys that a value has or inherits.
---@param value any
---@return table<string, any>
local function members(value)
  local found = {}
  if handles.is_tensor(value) then
    for _, name in ipairs(tensor.members()) do
      found[name] = tensor.methods[name] or true
    end
  end
  for _ = 1, 10 do
    if type(value) ~= "table" then
      break
    end
    for key, item in next, value do
      if type(key) == "string" and found[key] == nil then
        found[key] = item
      end
    end
    value = (getmetatable(value) or {}).__index
  end
  return found
end

---@param word string such as "hm.nn.Li" or "x:su"
---@return string[]
return function(word)
  if word == "" then
    return {} -- a tab in pasted code
  end
  local path, stem = word:match("^(.-)([%w_]*)$")
  local owner = path:gsub("^.*%.%.", "")
  ---@type any
  local value = not owner:find("^[.:]") and _G -- the value of f().x is not known
  for name in owner:gmatch("[^.:]+") do
    value = members(value)[name]
  end
  local candidates = {}
  for name, item in pairs(members(value)) do
    if name:sub(1, #stem) == stem and (path:sub(-1) ~= ":" or type(item) == "function") then
      candidates[#candidates + 1] = path .. name
    end
  end
  table.sort(candidates)
  return candidates
end
