-- Raising errors at the user's line, however deep in the library they are found.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local host = require("halfmoon.host")

local errors = {}
local LIBRARY = "@" .. host.library
local last_wrong_call, last_unplaced

---@param source string
---@return boolean
local function is_users(source)
  return source:sub(1, #LIBRARY) ~= LIBRARY and source:sub(1, 2) ~= "=["
end

---"file:line: " of the innermost caller outside the library, or "".
---@return string
local function user_location()
  for level = 3, 200 do
    local frame = debug.getinfo(level, "Slf")
    if not frame or frame.func == errors.call_hook then
      break
    end
    if is_users(frame.source) and frame.currentline > 0 then
      return ("%s:%d: "):format(frame.short_src, frame.currentline)
    end
  end
  return ""
end

---@param location string
---@param text string
---@param wrong_call boolean
local function throw(location, text, wrong_call)
  local message = location .. text
  last_unplaced, last_wrong_call = location == "" and message, wrong_call and message
  error(message, 0)
end

---@param format string
---@param ... any
function errors.raise(format, ...)
  throw(user_location(), format:format(...), false)
end

---As raise, for a mistake in a command's options: the program then exits with 2.
---@param format string
---@param ... any
function errors.wrong_call(format, ...)
  throw(user_location(), format:format(...), true)
end

---@param message any
---@return boolean
function errors.is_wrong_call(message)
  return type(message) == "string" and message == last_wrong_call
end

---Raises unless `value` has the Lua type `kind`.
---@param what string such as "split: 'sizes'"
---@param value any
---@param kind type
function errors.expect(what, value, kind)
  if type(value) ~= kind then
    errors.raise("%s must be a %s, got %s", what, kind, type(value))
  end
end

---Raises unless `value` is a whole number of at least `least`.
---@param what string
---@param value any
---@param least integer
function errors.expect_count(what, value, least)
  if type(value) ~= "number" or value % 1 ~= 0 or value < least then
    errors.raise("%s must be a whole number of at least %d, got %s", what, least, tostring(value))
  end
end

---Raises the engine's error unless `result` is true or a pointer.
---@generic T
---@param result T
---@return T
function errors.check(result)
  if result == false or result == nil then -- a NULL pointer equals nil
    errors.raise("%s", ffi.string(C.hm_error()))
  end
  return result
end

---"file:line" of a function's last statement.
---@param hook function
---@return string
function errors.end_of(hook)
  local about, last = debug.getinfo(hook, "SL"), 0
  for line in pairs(about.activelines or {}) do
    last = math.max(last, line)
  end
  return ("%s:%d"):format(about.short_src, last)
end

local function place(hook, ok, ...)
  if ok then
    return ...
  end
  local message = ...
  if type(message) ~= "string" or message ~= last_unplaced then
    error(message, 0)
  end
  local own = type(hook) == "function" and is_users(debug.getinfo(hook, "S").source)
  local location = own and errors.end_of(hook) .. ": in a return statement: " or user_location()
  throw(location, message, errors.is_wrong_call(message))
end

---Calls a function that may be the user's. `return f(x)` leaves no frame behind, so an error in
---such a call would otherwise point nowhere.
---@param hook any a function or a module
---@param ... any
---@return any ...
function errors.call_hook(hook, ...)
  return place(hook, pcall(hook, ...))
end

local function conclude(cleanup, argument, ok, ...)
  cleanup(argument)
  if not ok then
    error((...), 0)
  end
  return ...
end

---Calls `body(...)`, then `cleanup(argument)` whether or not it failed.
---@param cleanup function
---@param argument any
---@param body function
---@param ... any
---@return any ...
function errors.finally(cleanup, argument, body, ...)
  return conclude(cleanup, argument, pcall(body, ...))
end

local interrupt_flag = ffi.cast("volatile int *", host.interrupt_flag)

---Raises an error if Ctrl-C has been pressed.
function errors.poll_interrupt()
  if interrupt_flag[0] ~= 0 then
    interrupt_flag[0] = 0
    error("interrupted", 0)
  end
end

return errors
