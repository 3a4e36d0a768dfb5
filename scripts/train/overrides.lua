-- The `--set key=value` options of a run, over those of its protocol.
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")

---@class hm.Overrides
---@field given table<string, any> the user's, each of which something must take
---@field preset table<string, any> the protocol's and the data's, used where they apply
---@field resolved table<string, any> every option taken so far, by its full name
---@field known table<string, boolean>
local Overrides = {}
Overrides.__index = Overrides

---From "a.b=1", { "a.b=1" }, { ["a.b"] = 1 } or { a = { b = 1 } }, to the third form.
---@param set any
---@param prefix? string
---@param flat? table
---@return table<string, any>
function Overrides.flatten(set, prefix, flat)
  prefix, flat = prefix or "", flat or {}
  local entries = type(set) == "table" and set or { set }
  for _, key in ipairs(names.sorted(entries)) do
    local value = entries[key]
    if type(key) == "number" then
      local name, text = tostring(value):match("^%s*([^=]-)%s*=(.*)$")
      if not name then
        errors.wrong_call("--set takes key=value, got '%s'", tostring(value))
      end
      flat[prefix .. name] = text
    elseif type(value) == "table" and #value == 0 and not (value.weigh or value.apply) and #prefix < 100 then
      Overrides.flatten(value, prefix .. key .. ".", flat)
    else
      flat[prefix .. key] = value
    end
  end
  return flat
end

---@param set any
---@param preset table<string, any>
---@return hm.Overrides
function Overrides.new(set, preset)
  return setmetatable(
    { given = Overrides.flatten(set), preset = preset, resolved = {}, known = {} },
    Overrides
  )
end

---The same options, less the preset ones.
---@return hm.Overrides
function Overrides:given_only()
  return setmetatable(options.merge(self, { preset = {} }), Overrides)
end

---The unconverted value of one option, which then counts as known.
---@param name string
---@return any
function Overrides:raw(name)
  self.known[name] = true
  if self.given[name] ~= nil then
    return self.given[name]
  end
  return self.preset[name]
end

---Resolves the options of one part of the run.
---@param prefix string such as "rule."
---@param part { options: table?, limits: table? }
---@param other_prefix? string also accepted, for names that nothing else has taken
---@return table<string, any>
function Overrides:take(prefix, part, other_prefix)
  local taken = {}
  for _, key in ipairs(names.sorted(part.options or {})) do
    local name, value = prefix .. key, self:raw(prefix .. key)
    if other_prefix and not self.known[other_prefix .. key] then
      local other = self:raw(other_prefix .. key)
      if value == nil then
        value = other
      end
    end
    if value == nil then
      value = part.options[key]
    elseif type(value) == "table" and type(part.options[key]) == "string" then
      value = table.concat(value, ",")
    end
    taken[key] = options.convert(name, value, part.options[key], part.limits and part.limits[key])
    self.resolved[name] = taken[key]
  end
  return taken
end

---Fails on an option of the user's that is not among `known`.
---@param given table<string, any>
---@param known table<string, boolean>
function Overrides.refuse_unknown(given, known)
  for _, name in ipairs(names.sorted(given)) do
    names.pick("option", known, name)
  end
end

return Overrides
