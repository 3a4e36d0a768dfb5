-- Whole files and folders. Every failure names its path.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")
local json = require("halfmoon.engine.json")

local files = {}

---@param path string
---@return string
function files.read(path)
  local file, problem = io.open(path, "rb")
  if not file then
    return errors.raise("%s", problem) --[[@as string]]
  end
  local text, reason = file:read("*a")
  file:close()
  return text or errors.raise("%s: %s", path, reason)
end

---Writes the file whole or not at all.
---@param path string
---@param text string
function files.write(path, text)
  errors.check(C.hm_file_write(path, text, #text))
end

---@param text string
---@param path string where it came from
---@return any
function files.decode_json(text, path)
  local readable, value = pcall(json.decode, (text:gsub("^\239\187\191", "")))
  if not readable then
    errors.raise("%s: %s", path, value:match("JSON.*") or value)
  end
  return value
end

---@param path string
---@return any
function files.read_json(path)
  return files.decode_json(files.read(path), path)
end

---@param path string
---@param value any
function files.write_json(path, value)
  files.write(path, json.encode(value) .. "\n")
end

---Makes a folder and its parents.
---@param path string
---@return boolean made false if it was there; of several processes, one alone gets true
function files.make_folder(path)
  local parent = path:match("^(.*[^/])/+[^/]+/*$")
  if parent and not host.inspect(parent) then
    files.make_folder(parent)
  end
  local made, problem = host.make_folder(path)
  if not made and host.inspect(path) ~= "folder" then
    errors.raise("%s: %s", path, problem)
  end
  return made
end

---Removes a file, or a folder with what it holds. Links are not followed.
---@param path string
function files.remove(path)
  if not os.remove(path) and host.inspect(path) then
    for _, name in ipairs(host.list_folder(path)) do
      files.remove(path .. "/" .. name)
    end
    local removed, problem = os.remove(path)
    if not removed then
      errors.raise("%s", problem)
    end
  end
end

---The folder of the user's caches.
---@return string
function files.caches()
  return os.getenv("XDG_CACHE_HOME") or (os.getenv("HOME") or ".") .. "/.cache"
end

---The folder of halfmoon's own cache.
---@return string
function files.cache_folder()
  return os.getenv("HALFMOON_CACHE") or files.caches() .. "/halfmoon"
end

---SHA-256 in hex.
---@param text string
---@return string
function files.digest(text)
  local hex = ffi.new("char[65]")
  errors.check(C.hm_digest(text, #text, hex))
  return ffi.string(hex)
end

---SHA-256 of a file of any size, in hex.
---@param path string
---@return string
function files.digest_file(path)
  local hex = ffi.new("char[65]")
  errors.check(C.hm_file_digest(path, hex))
  return ffi.string(hex)
end

return files
