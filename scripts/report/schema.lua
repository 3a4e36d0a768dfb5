-- Checks that what a folder holds has the form that the page relies on. A form is a Lua type's name,
-- `{ form }` for a list, `{ ["*"] = form }` for any keys, or forms by field; "field?" may be absent.
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")

---@param value any
---@param form any
---@param path string the file's
---@param place? string within the file
local function check(value, form, path, place)
  local wanted = type(form) == "table" and "table" or form
  if type(value) ~= wanted then
    local found = value == nil and "missing" or ("a %s, not a %s"):format(type(value), wanted)
    errors.raise("%s is damaged: %s is %s", path, place and "'" .. place .. "'" or "its content", found)
  elseif type(form) == "string" then
    return
  end
  local prefix = place and place .. "." or ""
  for i = 1, form[1] and table.maxn(value) or 0 do
    check(value[i], form[1], path, prefix .. i)
  end
  for _, key in ipairs(form["*"] and names.sorted(value) or {}) do
    check(value[key], form["*"], path, prefix .. key)
  end
  for _, field in ipairs((form[1] or form["*"]) and {} or names.sorted(form)) do
    local key, optional = field:match("^(.-)(%??)$")
    if value[key] ~= nil or optional == "" then
      check(value[key], form[field], path, prefix .. key)
    end
  end
end

return check
