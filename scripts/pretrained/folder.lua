-- The files of a published model, on disk or on the hub.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local hub = require("halfmoon.pretrained.hub")
local names = require("halfmoon.engine.names")

---@class hm.ModelFolder
---@field name string as the user gave it
---@field digests table<string, string> of each file that has been read as text
---@field find fun(file: string): string? the path of a file, if the model has it
local Folder = {}
Folder.__index = Folder

---@param name string "hf:OWNER/NAME" or a folder's path
---@param quiet? boolean
---@return hm.ModelFolder
function Folder.open(name, quiet)
  local function on_disk(file)
    local path = name:gsub("/+$", "") .. "/" .. file
    return host.inspect(path) == "file" and path or nil
  end
  local find = name:find("^hf:") and hub.finder(name, quiet) or on_disk
  return setmetatable({ name = name, find = find, digests = {} }, Folder)
end

---@param file string
---@return string
function Folder:path(file)
  return self.find(file) or errors.raise("%s: it has no %s", self.name, file) --[[@as string]]
end

---@param file string
---@return string
function Folder:read(file)
  local text = files.read(self:path(file))
  self.digests[file] = files.digest(text)
  return text
end

---A file that holds a JSON object. One that is `optional` and absent gives an empty table.
---@param file string
---@param optional? boolean
---@return table
function Folder:json(file, optional)
  if optional and not self.find(file) then
    return {}
  end
  local value = files.decode_json(self:read(file), self:path(file))
  if type(value) ~= "table" or #value > 0 then
    errors.raise("%s: it must hold a JSON object", self:path(file))
  end
  return value
end

local LARGEST_COUNT = 2 ^ 22

---What a setting must be, if `value` is not of the same kind as `default`.
---@return string?
local function wanted_kind(value, default)
  if type(default) == "table" then
    local fits = type(value) == "table" and #value > 0
    for _, item in ipairs(fits and value or {}) do
      fits = fits and not wanted_kind(item, default[1])
    end
    return not fits and "a list, each item " .. wanted_kind(nil, default[1]) or nil
  elseif type(default) == "number" and default >= 1 and default % 1 == 0 then
    local fits = type(value) == "number" and value % 1 == 0 and value >= 1 and value <= LARGEST_COUNT
    return not fits and ("a whole number from 1 to %d"):format(LARGEST_COUNT) or nil
  end
  return type(value) ~= type(default) and "a " .. type(default) or nil
end

---The settings of a JSON file that `defaults` names, each of the same kind as its default.
---@param file string
---@param defaults table<string, any>
---@param supported? table<string, any[]> the only values of a setting that can be run
---@return table<string, any>
function Folder:settings(file, defaults, supported)
  local given, settings = self:json(file), {}
  for _, key in ipairs(names.sorted(defaults)) do
    local value = given[key]
    if value == nil then
      value = defaults[key]
    end
    local wanted, choices, is_supported = wanted_kind(value, defaults[key]), {}, false
    if wanted then
      errors.raise("%s: '%s' must be %s", self:path(file), key, wanted)
    end
    for i, choice in ipairs((supported or {})[key] or { value }) do
      choices[i], is_supported = tostring(choice), is_supported or choice == value
    end
    if not is_supported then
      local message = "%s: '%s' is %s, and only %s is supported"
      errors.raise(message, self:path(file), key, tostring(value), table.concat(choices, " or "))
    end
    settings[key] = value
  end
  return settings
end

return Folder
