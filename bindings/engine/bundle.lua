-- The files under a folder, or in an archive.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")

local bundle = {}

---@class hm.Bundle
---@field handle ffi.cdata*
---@field path string
---@field names string[] sorted; a file's index is its place here
local Bundle = {}
Bundle.__index = Bundle

---@param path string
---@param handle ffi.cdata*
---@return hm.Bundle
local function new(path, handle)
  local self = { path = path, handle = ffi.gc(errors.check(handle), C.hm_bundle_release), names = {} }
  for index = 1, C.hm_bundle_count(handle) do
    self.names[index] = ffi.string(C.hm_bundle_get_name(handle, index))
  end
  return setmetatable(self, Bundle)
end

---Whether the path is a folder or an archive.
---@param path string
---@return boolean
function bundle.is_bundle(path)
  return C.hm_is_bundle(path)
end

---Nil if the path is neither.
---@param path string
---@return string[]?
function bundle.names(path)
  return bundle.is_bundle(path) and new(path, C.hm_bundle_list(path)).names or nil
end

---@param path string
---@return hm.Bundle
function bundle.open(path)
  return new(path, C.hm_bundle_open(path))
end

---In bytes.
---@param index integer
---@return integer
function Bundle:size(index)
  return C.hm_bundle_size(self.handle, index)
end

---A file's bytes, or at most its first `most`.
---@param index integer
---@param most? integer
---@return string
function Bundle:read(index, most)
  local size = math.min(self:size(index), most or 2 ^ 30)
  if not most and size < self:size(index) then
    errors.raise("%s: %s: it is over 1 GiB", self.path, self.names[index])
  end
  local bytes = ffi.new("char[?]", size)
  errors.check(C.hm_bundle_read_part(self.handle, index, 0, size, bytes))
  return ffi.string(bytes, size)
end

---From now on a compressed file reads as what it holds.
---@param index integer
function Bundle:decompress(index)
  errors.check(C.hm_bundle_decompress(self.handle, index))
end

return bundle
