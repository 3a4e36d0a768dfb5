-- hm.doctor: the devices that this machine offers, and the libraries in use.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local Overrides = require("halfmoon.train.overrides")
local options = require("halfmoon.util.options")
local settings = require("halfmoon.engine.settings")

local KEYS = options.keys("device precision threads")
local NOTABLE = { "halfmoon", "luajit", "dnnl", "gomp", "cu", "png", "jpeg", "archive" }

---@return string[] paths
local function loaded_libraries()
  local found = {}
  for line in io.lines("/proc/self/maps") do
    for _, name in ipairs(NOTABLE) do
      found[line:match(" (/.*/lib" .. name .. "[^/]*%.so[%d.]*)$") or ""] = true
    end
  end
  found[""] = nil
  return names.sorted(found)
end

---@param given? hm.Hardware
---@return { version: string, devices: table<string, table>, chosen: table, libraries: string[] }
return function(given)
  errors.expect("doctor: the settings", given or {}, "table")
  Overrides.refuse_unknown(given or {}, KEYS)
  local devices = {}
  for name, device in pairs(settings.DEVICES) do
    local available = C.hm_device_available(device)
    devices[name] = {
      available = available,
      about = ffi.string(available and C.hm_device_describe(device) or C.hm_error()),
    }
  end
  local wanted = options.merge({ device = "auto", precision = "auto" }, settings.chosen, given)
  return {
    version = ffi.string(C.hm_version()),
    devices = devices,
    chosen = settings.with(wanted, settings.describe),
    libraries = loaded_libraries(),
  }
end
