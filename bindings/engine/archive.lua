-- Named tensors in safetensors files.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")

local archive = {}

---Writes the file whole or not at all.
---@param path string
---@param tensors table<string, hm.Tensor>
---@param note? string kept in the metadata
function archive.save(path, tensors, note)
  if type(path) ~= "string" or type(tensors) ~= "table" or type(note or "") ~= "string" then
    errors.raise("save: takes a path and a table of named tensors")
  end
  local keys, ordered = names.sorted(tensors), {}
  local c_names = ffi.new("const char *[?]", #keys)
  for i, key in ipairs(keys) do
    keys[i], ordered[i] = tostring(key), tensors[key]
    c_names[i - 1] = keys[i]
  end
  errors.check(C.hm_archive_write(path, c_names, handles.pointers(ordered), #keys, note or ""))
end

local function unpack_archive(file)
  local tensors, note = {}, C.hm_archive_get_note(file)
  for i = 1, C.hm_archive_count(file) do
    local tensor = handles.own(C.hm_tensor_retain(C.hm_archive_get_tensor(file, i)))
    tensors[ffi.string(C.hm_archive_get_name(file, i))] = tensor
  end
  return tensors, note ~= nil and ffi.string(note) or nil
end

---@param path string
---@return table<string, hm.Tensor> tensors
---@return string? note
function archive.load(path)
  if type(path) ~= "string" then
    errors.raise("load: takes a path")
  end
  local file = errors.check(C.hm_archive_read(path))
  return errors.finally(C.hm_archive_release, file, unpack_archive, file)
end

return archive
