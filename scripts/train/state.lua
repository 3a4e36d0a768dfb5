-- The state of a rule, method or trainer is what it stores on `self`: numbers, strings, booleans,
-- tensors, and tables of these, which covers modules, optimisers and rules.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")

local state = {}

local PLAIN = { number = true, string = true, boolean = true }

---Fails, naming the path, on anything that could not be saved or copied.
---@param value any
---@param path string
---@param seen? table
function state.check(value, path, seen)
  seen = seen or {}
  if handles.is_tensor(value) then
    if not handles.is_live(value) then
      errors.raise("%s was freed when its step ended, because it has a history; store its :detach()", path)
    end
  elseif type(value) == "table" and not seen[value] then
    seen[value] = true
    for _, key in ipairs(names.sorted(value)) do
      if not PLAIN[type(key)] then
        errors.raise("%s has a %s as a key, which cannot be saved with the run", path, type(key))
      end
      state.check(value[key], path .. "." .. tostring(key), seen)
    end
  elseif type(value) ~= "table" and not PLAIN[type(value)] then
    errors.raise(
      "%s is a %s, which cannot be saved with the run; state is numbers, strings, booleans, "
        .. "tensors, modules, optimisers, rules and tables of these",
      path,
      type(value)
    )
  end
end

---A deep copy. What was shared stays shared, and parameters stay parameters.
---@generic T
---@param value T
---@param copies? table stand-ins for some of the tensors or tables
---@return T
function state.copy(value, copies)
  copies = copies or {}
  ---@type any
  local original = value
  if handles.is_tensor(original) and not copies[original] then
    copies[original] = constructors.tensor(original):requires_grad_(original.requires_grad)
  elseif type(original) == "table" and not copies[original] then
    local copy = {}
    copies[original] = setmetatable(copy, getmetatable(original))
    for key, item in next, original do
      rawset(copy, key, state.copy(item, copies))
    end
  end
  return copies[original] or original
end

return state
