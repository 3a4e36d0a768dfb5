-- The engine's image sets: rows that lie in bundles, and are decoded on demand.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")

ffi.cdef("void free(void *);")

---@class hm.Images
---@field private handle ffi.cdata*
local Images = {}
Images.__index = Images

---Raw images at even distances in one file. All distances are in bytes.
---@class hm.ImageRecords
---@field offset integer
---@field stride integer
---@field count integer
---@field height integer
---@field width integer
---@field channels integer
---@field row_step integer
---@field column_step integer
---@field channel_step integer

---@return hm.Images
function Images.new()
  return setmetatable({ handle = ffi.gc(errors.check(C.hm_images_new()), C.hm_images_release) }, Images)
end

---Whether a file starts as a PNG or a JPEG does.
---@param bundle hm.Bundle
---@param file integer
---@return boolean
function Images.is_image(bundle, file)
  return C.hm_is_image(bundle.handle, file)
end

---The bytes at offset, offset + stride, and so on.
---@param bundle hm.Bundle
---@param file integer
---@param offset integer
---@param stride integer
---@param count integer
---@return hm.Tensor
function Images.label_bytes(bundle, file, offset, stride, count)
  return handles.own(C.hm_read_label_bytes(bundle.handle, file, offset, stride, count))
end

---The bytes of a PNG file.
---@param pixels hm.Tensor u8 [H, W, 1 or 3]
---@return string
function Images.png(pixels)
  local size = ffi.new("size_t[1]")
  local bytes = errors.check(C.hm_png_encode(handles.pointer(handles.on_host(pixels)), size))
  local file = ffi.string(bytes, size[0])
  ffi.C.free(bytes)
  return file
end

---@param bundle hm.Bundle
---@param files integer[] PNG or JPEG
function Images:add_files(bundle, files)
  local array = ffi.new("int[?]", #files)
  for i, file in ipairs(files) do
    array[i - 1] = file
  end
  errors.check(C.hm_images_add_files(self.handle, bundle.handle, array, #files))
end

---@param bundle hm.Bundle
---@param file integer
---@param records hm.ImageRecords
function Images:add_records(bundle, file, records)
  errors.check(
    C.hm_images_add_records(self.handle, bundle.handle, file, ffi.new("hm_image_records", records))
  )
end

---@return integer
function Images:count()
  return C.hm_images_count(self.handle)
end

---The file that holds a row.
---@param row integer
---@return string?
function Images:name(row)
  local name = C.hm_images_get_name(self.handle, row)
  return name ~= nil and ffi.string(name) or nil
end

---The shorter side of an image as it is stored.
---@param row integer
---@return integer
function Images:side(row)
  ---@type any
  local shape = ffi.new("hm_image_shape")
  errors.check(C.hm_images_shape(self.handle, row, shape))
  return math.min(shape.height, shape.width)
end

---1 if every image is grey, else 3.
---@return integer
function Images:channels()
  local channels = C.hm_images_channels(self.handle)
  errors.check(channels > 0)
  return channels
end

---@param most_bytes number a larger set is sampled
---@return string
function Images:digest(most_bytes)
  local hex = ffi.new("char[65]")
  errors.check(C.hm_images_digest(self.handle, most_bytes, hex))
  return ffi.string(hex)
end

---@param rows hm.Tensor [B]
---@param side integer
---@param channels integer
---@return hm.Tensor pixels u8 [B, side, side, channels]
function Images:load(rows, side, channels)
  return handles.result(C.hm_images_load(self.handle, handles.pointer(handles.on_host(rows)), side, channels))
end

---Starts on other threads what the same call of `load` will want.
---@param rows hm.Tensor
---@param side integer
---@param channels integer
function Images:prefetch(rows, side, channels)
  errors.check(C.hm_images_prefetch(self.handle, handles.pointer(handles.on_host(rows)), side, channels))
end

return Images
