-- Tensors from sizes and from Lua values.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")
local settings = require("halfmoon.engine.settings")

---@alias hm.Device "cpu"|"cuda"
---@alias hm.Dtype "f32"|"bf16"|"i32"|"u8"

local create = { DTYPES = { f32 = C.HM_F32, bf16 = C.HM_BF16, i32 = C.HM_I32, u8 = C.HM_U8 } }

---The most elements that go between a tensor and Lua tables at once, and the most lists they lie in.
create.MOST_IN_TABLES, create.MOST_LISTS = 2 ^ 26, 2 ^ 24

local sizes = ffi.new("int64_t[?]", C.HM_MAX_DIMS)

---Reads `{2, 3}, dtype` or `2, 3, dtype`; the type is optional.
---@param ... any
---@return integer[] shape
---@return hm.Dtype? dtype
function create.read_shape(...)
  local first, second = ...
  if type(first) == "table" then
    return first, second
  end
  local shape, count = { ... }, select("#", ...)
  if type(shape[count]) == "string" then
    return shape, table.remove(shape)
  end
  for d = 1, count do
    shape[d] = shape[d] or false -- a nil is refused with the other sizes
  end
  return shape, nil
end

---@param make function
---@param shape integer[]
---@param dtype? hm.Dtype
---@param device? hm.Device
---@return hm.Tensor
local function new(make, shape, dtype, device)
  if #shape > C.HM_MAX_DIMS then
    errors.raise("a tensor has at most %d dimensions, got %d", C.HM_MAX_DIMS, #shape)
  end
  for d = 1, #shape do
    local size = shape[d]
    if type(size) ~= "number" or size % 1 ~= 0 or math.abs(size) > 2 ^ 53 then
      errors.raise("sizes must be whole numbers, got %s", tostring(size or nil))
    end
    sizes[d - 1] = size
  end
  local code = names.pick("type", create.DTYPES, dtype or "f32")
  return handles.own(make(settings.DEVICES[device] or settings.device, code, #shape, sizes))
end

---@param shape integer[]
---@param dtype? hm.Dtype
---@param device? hm.Device the one in force by default
---@return hm.Tensor
function create.zeros(shape, dtype, device)
  return new(C.hm_tensor_new, shape, dtype, device)
end

---As `zeros`, for a tensor whose every element is about to be written.
---@param shape integer[]
---@param dtype? hm.Dtype
---@param device? hm.Device
---@return hm.Tensor
function create.unfilled(shape, dtype, device)
  return new(C.hm_tensor_unfilled, shape, dtype, device)
end

local function flatten(value, shape, depth, out, at)
  if depth <= #shape then
    if type(value) ~= "table" or #value ~= shape[depth] then
      errors.raise("tensor: every list at depth %d must have %d entries", depth, shape[depth])
    end
    for i = 1, #value do
      at = flatten(value[i], shape, depth + 1, out, at)
    end
    return at
  elseif type(value) == "boolean" then
    value = value and 1 or 0
  elseif type(value) ~= "number" then
    local hint = handles.is_tensor(value) and "a tensor (hm.stack joins tensors)" or type(value)
    errors.raise("tensor: expected a number, got %s", hint)
  end
  out[at] = value
  return at + 1
end

---From a number or nested lists. Numbers give f32 and booleans a mask, unless `dtype` is given.
---@param values number|boolean|table
---@param dtype? hm.Dtype
---@return hm.Tensor
function create.tensor(values, dtype)
  local shape, count = {}, 1
  ---@type any
  local first = values
  while type(first) == "table" and #shape <= C.HM_MAX_DIMS do
    shape[#shape + 1], count, first = #first, count * #first, first[1]
  end
  if count > create.MOST_IN_TABLES then
    errors.raise("tensor: more than the limit of %d elements from lists", create.MOST_IN_TABLES)
  end
  local tensor = create.unfilled(shape, dtype or (type(first) == "boolean" and "u8" or "f32"), "cpu")
  local flat = ffi.new("double[?]", count)
  flatten(values, shape, 1, flat, 0)
  errors.check(C.hm_tensor_write(handles.pointer(tensor), flat))
  return settings.device == C.HM_CPU and tensor
    or handles.own(C.hm_tensor_copy_to(handles.pointer(tensor), settings.device))
end

---A tensor's elements as doubles, from index 0.
---@param tensor hm.Tensor
---@return ffi.cdata* values
---@return integer count
function create.doubles(tensor)
  local count = tonumber(C.hm_tensor_count(handles.pointer(tensor))) --[[@as integer]]
  if count > create.MOST_IN_TABLES then
    errors.raise("more than the limit of %d elements to read into Lua", create.MOST_IN_TABLES)
  end
  local values = ffi.new("double[?]", count)
  errors.check(C.hm_tensor_read(handles.pointer(tensor), values))
  return values, count
end

return create
