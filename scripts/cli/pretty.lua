-- Any value as text for the REPL. Inside a table, a large tensor is shown by type and shape.
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")

local DEEPEST, MOST_ENTRIES, LINE = 3, 40, 80

local function summary(value)
  if type(value) == "string" then
    return ("%q"):format(value)
  elseif handles.is_tensor(value) and handles.is_live(value) and (value:dim() > 1 or value:numel() > 10) then
    return ("tensor %s %s"):format(value.dtype, value:shape_text())
  end
  return (tostring(value):match("[^\n]*"))
end

local function has_own_text(value)
  return type(value) ~= "table" or (getmetatable(value) or {}).__tostring ~= nil
end

local function render(value, depth)
  if has_own_text(value) then
    return summary(value)
  elseif depth > DEEPEST then
    return "{...}"
  end
  local entries, keys = {}, names.sorted(value)
  for i = 1, math.min(#keys, MOST_ENTRIES) do
    local label = keys[i] == i and "" or (type(keys[i]) == "string" and "%s = " or "[%s] = "):format(keys[i])
    entries[i] = label .. render(value[keys[i]], depth + 1)
  end
  entries[#entries + 1] = #keys > MOST_ENTRIES and ("... %d more"):format(#keys - MOST_ENTRIES) or nil
  local flat, indent = "{ " .. table.concat(entries, ", ") .. " }", ("  "):rep(depth)
  if #flat <= LINE and not flat:find("\n") then
    return #keys == 0 and "{}" or flat
  end
  return "{\n" .. indent .. table.concat(entries, ",\n" .. indent) .. "\n" .. indent:sub(3) .. "}"
end

---@param value any
---@return string
return function(value)
  return has_own_text(value) and tostring(value) or render(value, 1)
end
