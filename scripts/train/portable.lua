-- A run's options as plain data that mean the same in another process and from another folder.
local grid = require("halfmoon.util.grid")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")

local portable = {}
local KEPT =
  { "dataset", "labels", "method", "rule", "model", "seed", "steps", "protocol", "data", "label", "encoding" }

---@return string
function portable.directory()
  return (select(2, host.inspect(".")))
end

---@param key string
---@param value any
---@return any # nil for a rule or the like that is given as a table
local function plain(key, value)
  if type(value) == "table" then
    return (#value > 0 or not next(value)) and table.concat(value, ",") or nil
  elseif type(value) == "number" and math.abs(value) == math.huge then
    return tostring(value)
  elseif type(value) ~= "string" or value:find("^/") or value == "" then
    return value
  end
  local is_path = key == "data"
    or key == "data.split"
    or value:find("%.lua$")
    or key == "dataset" and require("halfmoon.data").is_path(value)
    or key == "model" and not value:find("^hf:") and require("halfmoon.pretrained").is_named_by(value)
  return is_path and portable.directory() .. "/" .. value or value
end

---@param resolved hm.Config
---@return hm.RunOptions given
---@return string[] in_memory the options that were given as tables, and are left out
function portable.options(resolved)
  local given, in_memory = { set = {} }, {}
  local function copy(target, key, value)
    target[key] = plain(key, value)
    in_memory[#in_memory + 1] = value ~= nil and target[key] == nil and key or nil
  end
  for _, key in ipairs(KEPT) do
    copy(given, key, key == "data" and resolved.data.folder or resolved.given[key])
  end
  given.method = given.method or resolved.given.method == nil and resolved.method.name or nil
  given.model = given.model
    or resolved.given.model == nil and not resolved.data.descriptor.model and resolved.model.name
    or nil
  local set = Overrides.flatten(resolved.given.set)
  for _, key in ipairs(names.sorted(set)) do
    copy(given.set, key, set[key])
  end
  return given, in_memory
end

---The same for a comparison, whose values are lists.
---@param asked table
---@return table given
---@return string[] in_memory
function portable.lists(asked)
  local given, in_memory = options.merge(asked, { set = {} }), {}
  local function copy(target, key, items)
    target[key] = {}
    for i, item in ipairs(items) do
      local method, rule = (type(item) == "string" and item or ""):match("^([^:]+):(.+)$")
      target[key][i] = key == "method" and method and plain(key, method) .. ":" .. plain(key, rule)
        or plain(key, item)
      if target[key][i] == nil then
        target[key], in_memory[#in_memory + 1] = nil, key
        return
      end
    end
  end
  for _, key in ipairs({ "dataset", "method", "rule", "model" }) do
    if asked[key] then
      copy(given, key, options.list(asked[key]))
    end
  end
  local set = Overrides.flatten(asked.set)
  for _, key in ipairs(names.sorted(set)) do
    copy(given.set, key, grid.values(key, set[key]))
  end
  given.data = plain("data", asked.data)
  return given, in_memory
end

return portable
