-- The files under a folder, or in an archive.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local json = require("halfmoon.engine.json")

ffi.cdef("void free(void *);")

local bundle = {}

---@class hm.Bundle
---@field handle ffi.cdata*
---@field path string
---@field encoding? string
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
---@param encoding? string of its text files
---@return hm.Bundle
function bundle.open(path, encoding)
  local self = new(path, C.hm_bundle_open(path))
  self.encoding = encoding
  return self
end

---A file's name may be in any encoding, but results are UTF-8. Other bytes are written as \xE9.
---@param name string
---@return string
function bundle.readable(name)
  return pcall(json.encode, name) and name
    or name:gsub("[\128-\255]", function(byte)
      return ("\\x%02X"):format(byte:byte())
    end)
end

---In bytes.
---@param index integer
---@return integer
function Bundle:size(index)
  return C.hm_bundle_size(self.handle, index)
end

---At most the first `most` bytes of a file.
---@param index integer
---@param most integer
---@return string
function Bundle:read(index, most)
  local size = math.min(self:size(index), most)
  local bytes = ffi.new("char[?]", size)
  errors.check(C.hm_bundle_read_part(self.handle, index, 0, size, bytes))
  return ffi.string(bytes, size)
end

---The lines of a text file, without blanks at their ends.
---@param index integer
---@return string[]
function Bundle:lines(index)
  local pointer = errors.check(C.hm_bundle_read_text(self.handle, index, self.encoding))
  local text, lines = ffi.string(pointer), {}
  ffi.C.free(pointer)
  for line in (text .. "\n"):gmatch("([^\n]*)\n") do
    lines[#lines + 1] = line:match("^%s*(.*%S)") or ""
  end
  return lines
end

---From now on a compressed file reads as what it holds.
---@param index integer
function Bundle:decompress(index)
  errors.check(C.hm_bundle_decompress(self.handle, index))
end

return bundle
