-- Rules, methods, models and data sets are tables in Lua files. This finds and checks them.
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")
local sources = require("halfmoon.train.sources")

---@class hm.Definition
---@field name? string
---@field options? table<string, number|string|boolean> defaults, which also give the types
---@field limits? table<string, hm.Limit>
---@field [string] any

local definition = {}

local KINDS = {
  rule = { folder = "rules", needs = "weigh", hooks = { "init", "weigh", "loss", "criterion", "pass_end" } },
  method = { folder = "methods", needs = "loss", hooks = { "init", "loss" } },
  model = { folder = "models", needs = "build", hooks = { "build" } },
  dataset = { folder = "datasets", hooks = { "build" } },
  view = { needs = "apply", hooks = { "apply" } },
}

---@param kind string
---@param value any
---@param origin string
---@return hm.Definition
local function check(kind, value, origin)
  if type(value) ~= "table" then
    errors.raise("%s: a %s is a table, got %s (a file must `return` it)", origin, kind, type(value))
  end
  local hooks, needs = KINDS[kind].hooks, KINDS[kind].needs
  for _, key in ipairs(names.sorted(value)) do
    -- A misspelt hook would never be called. Other functions are the author's helpers.
    for _, known in ipairs({ "options", unpack(hooks) }) do
      if value[known] == nil and names.distance(tostring(key), known) <= (#known > 5 and 2 or 1) then
        errors.raise("%s: %s", origin, names.unknown("field", key, { known }))
      end
    end
  end
  for _, hook in ipairs(hooks) do
    if type(value[hook]) ~= "function" and (value[hook] ~= nil or hook == needs) then
      errors.raise("%s: '%s' must be a function, got %s", origin, hook, type(value[hook]))
    end
  end
  for key, default in pairs(value.options or {}) do
    if type(default) ~= "number" and type(default) ~= "string" and type(default) ~= "boolean" then
      errors.raise("%s: option '%s' must be a number, a string or a boolean", origin, key)
    end
  end
  return value
end

---@param value hm.Definition
---@return hm.Definition
function definition.rule(value)
  return check("rule", value, "hm.rule")
end

---@param value hm.Definition
---@return hm.Definition
function definition.method(value)
  return check("method", value, "hm.method")
end

---@param value hm.Definition
---@return hm.Definition
function definition.model(value)
  return check("model", value, "hm.model")
end

---@param value hm.Definition
---@return hm.Definition
function definition.dataset(value)
  return check("dataset", value, "hm.dataset")
end

---@param value hm.Definition
---@return hm.Definition
function definition.view(value)
  return check("view", value, "hm.view")
end

---The bundled names of one kind.
---@param kind "rule"|"method"|"model"|"dataset"|"view"
---@return string[]
function definition.list(kind)
  local found = {}
  for _, file in ipairs(host.list_folder(host.library .. KINDS[kind].folder)) do
    found[#found + 1] = file:match("^(.+)%.lua$")
  end
  table.sort(found)
  return found
end

---@param kind "rule"|"method"|"model"|"dataset"|"view"
---@param choice any a bundled name, the path of a Lua file, or the table itself
---@return hm.Definition
---@return string name
function definition.find(kind, choice)
  if type(choice) ~= "string" then
    local hook = check(kind, choice, "the " .. kind)[KINDS[kind].needs or "build"]
    sources.note(hook and debug.getinfo(hook, "S").source:match("^@(.*)"))
    return choice, choice.name or "unnamed"
  end
  local path = choice
  if KINDS[kind].folder and not choice:find("%.lua$") then
    path = ("%s%s/%s.lua"):format(host.library, KINDS[kind].folder, choice)
    if choice:find("/") or not host.inspect(path) then
      errors.wrong_call(
        "%s",
        names.unknown(kind == "dataset" and "data set" or kind, choice, definition.list(kind))
      )
    end
  elseif host.inspect(path) ~= "file" then
    errors.wrong_call("%s: there is no such %s file", path, kind)
  else
    sources.search(select(2, host.inspect(path)):match("^(.*)/"))
  end
  local chunk, problem = loadfile(path, "t")
  if not chunk then
    error(problem, 0)
  end
  local found = check(kind, (errors.call_hook(chunk)), path)
  return found, found.name or path:match("([^/]*)%.lua$")
end

return definition
