-- The device, precision, threads and gradient mode in force.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")

---@class hm.Hardware
---@field device? "auto"|"cpu"|"cuda"
---@field precision? "auto"|"f32"|"bf16"
---@field threads? integer 0 for one a core

local settings = {
  DEVICES = { cpu = C.HM_CPU, cuda = C.HM_CUDA },
  device = C.HM_CPU, -- where constructors put tensors
  ---@type hm.Hardware what `configure` was last given; runs start from it
  chosen = {},
}

---@return hm.Device
function settings.device_name()
  return settings.device == C.HM_CPU and "cpu" or "cuda"
end

---@return { device: string, precision: string, threads: integer, instructions: string }
function settings.describe()
  local bf16 = C.hm_set_bf16(false)
  C.hm_set_bf16(bf16)
  return {
    device = settings.device_name(),
    precision = bf16 and "bf16" or "f32",
    threads = C.hm_threads(),
    instructions = ffi.string(C.hm_device_describe(settings.device)),
  }
end

---@type integer?
local automatic

---The GPU if there is one. One that is there but cannot be used is reported, once.
---@return integer
local function automatic_device()
  if not automatic then
    automatic = C.hm_device_available(C.HM_CUDA) and C.HM_CUDA or C.HM_CPU
    local problem = automatic == C.HM_CPU and ffi.string(C.hm_error())
    if problem and not (problem:find("^no NVIDIA driver") or problem:find("no CUDA%-capable device")) then
      local is_idle = not problem:find("^this build") or host.inspect("/dev/nvidiactl")
      io.stderr:write(is_idle and ("Using the CPU, not the GPU: %s.\n"):format(problem) or "")
    end
  end
  return automatic
end

---@param wanted hm.Hardware
local function apply(wanted)
  local threads = wanted.threads
  if threads and (type(threads) ~= "number" or threads % 1 ~= 0 or threads < 0 or threads > 256) then
    errors.wrong_call("'threads' must be a whole number from 0 to 256, got %s", tostring(threads))
  end
  if wanted.device then
    local device = names.pick("device", { auto = "auto", cpu = C.HM_CPU, cuda = C.HM_CUDA }, wanted.device)
    device = device == "auto" and automatic_device() or device
    errors.check(C.hm_device_available(device))
    settings.device = device
  end
  if wanted.precision then
    local auto = C.hm_device_prefers_bf16(settings.device) and "bf16" or "f32"
    local choices = { auto = auto, f32 = "f32", bf16 = "bf16" }
    C.hm_set_bf16(names.pick("precision", choices, wanted.precision) == "bf16")
  end
  if threads then
    C.hm_set_threads(threads)
  end
end

---Sets any of device, precision and threads for all that follows, and describes the result.
---@param wanted? hm.Hardware
---@return table
function settings.configure(wanted)
  errors.expect("configure: the settings", wanted or {}, "table")
  for _, key in ipairs(names.sorted(wanted or {})) do
    names.pick("setting", { device = true, precision = true, threads = true }, key)
  end
  apply(wanted or {})
  for key, value in pairs(wanted or {}) do
    settings.chosen[key] = value
  end
  return settings.describe()
end

---Whether data of this size would leave most of the device's memory free.
---@param device hm.Device
---@param bytes number
---@return boolean
function settings.has_room(device, bytes)
  return bytes <= C.hm_device_memory(settings.DEVICES[device]) / 4
end

---Calls `body(...)` with constructors on the CPU.
---@param body function
---@param ... any
---@return any ...
function settings.on_host(body, ...)
  local previous = settings.device
  settings.device = C.HM_CPU
  return errors.finally(function()
    settings.device = previous
  end, nil, body, ...)
end

---Calls `body(...)` under the given settings.
---@param wanted hm.Hardware
---@param body function
---@param ... any
---@return any ...
function settings.with(wanted, body, ...)
  return errors.finally(apply, settings.describe(), function(...)
    apply(wanted)
    return body(...)
  end, ...)
end

---@param enabled boolean
---@param body function|hm.Module
---@param ... any
---@return any ...
local function with_grad(enabled, body, ...)
  local metatable = type(body) == "table" and getmetatable(body)
  if type(body) ~= "function" and not (metatable and metatable.__call) then
    errors.raise("%s: takes a function, got %s", enabled and "enable_grad" or "no_grad", type(body))
  end
  return errors.finally(C.hm_set_grad, C.hm_set_grad(enabled), errors.call_hook, body, ...)
end

---Calls `body(...)` without recording history.
---@param body function|hm.Module
---@param ... any
---@return any ...
function settings.no_grad(body, ...)
  return with_grad(false, body, ...)
end

---Calls `body(...)` with history recorded, even inside `no_grad`.
---@param body function|hm.Module
---@param ... any
---@return any ...
function settings.enable_grad(body, ...)
  return with_grad(true, body, ...)
end

return settings
