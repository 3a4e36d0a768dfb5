-- The inputs of a conformance row, as arrays and as tensors.
local ffi = require("ffi")
local array = require("tests.engine.conformance.array")
local C = require("halfmoon.engine.library")
local create = require("halfmoon.engine.create")
local handles = require("halfmoon.engine.handles")

local inputs = {}

inputs.EXTREMES =
  { -math.huge, -3e38, -500, -88, -1, -0.5, 0, 1e-30, 0.5, 1, 2.5, 89, 500, 3e38, math.huge, 0 / 0 }

-- A vector of the given values.
function inputs.of(values, dtype)
  return { #values, values = values, dtype = dtype }
end

-- Random i32 from `low` to `high`, in the shape that follows.
function inputs.whole(low, high, ...)
  return { range = { low, high }, dtype = "i32", ... }
end

local cell = ffi.new("union { float value; uint32_t bits; }")

function inputs.round(value, dtype)
  cell.value = value
  if dtype == "bf16" and value == value then
    cell.bits = math.floor((cell.bits + 0x7fff + math.floor(cell.bits / 0x10000) % 2) / 0x10000) * 0x10000
  end
  return (dtype == "f32" or dtype == "bf16") and cell.value or value
end

-- The array for a description: its sizes, then any of `dtype`, `values` (repeated to fit), `range`,
-- and `grid` (values are multiples of it, plus `offset`).
function inputs.draw(about, default_dtype)
  local dtype = about.dtype or default_dtype
  local low, high = unpack(about.range or (dtype == "u8" and { 0, 1 }) or { -2, 2 })
  local x = array.build({ unpack(about) }, function(_, i)
    if about.values then
      return inputs.round(about.values[(i - 1) % #about.values + 1], dtype)
    elseif dtype == "i32" or dtype == "u8" then
      return math.random(low, high)
    end
    local value = low + (high - low) * math.random()
    return inputs.round(about.grid and value - value % about.grid + (about.offset or 0) or value, dtype)
  end)
  x.dtype = dtype
  return x
end

local function filled(tensor, x)
  local values = ffi.new("double[?]", #x)
  for i = 1, #x do
    values[i - 1] = x[i]
  end
  assert(C.hm_tensor_write(handles.pointer(tensor), values))
  return tensor
end

local LAYOUTS = {}

function LAYOUTS.contiguous(shape, dtype)
  return create.zeros(shape, dtype)
end

-- A window into a larger tensor, whose other elements would spoil any result that read them.
function LAYOUTS.padded(shape, dtype)
  local tensor = create
    .zeros(
      array.copy(shape, function(size)
        return size + 2
      end),
      dtype
    )
    :fill_(1e9)
  for d, size in ipairs(shape) do
    tensor = tensor:narrow(d, 2, size)
  end
  return tensor
end

function LAYOUTS.transposed(shape, dtype)
  if #shape < 2 then
    return LAYOUTS.padded({ 3, unpack(shape) }, dtype):transpose(1, -1):clone():select(-1, 2)
  end
  local swapped = array.resized(array.resized(shape, #shape, shape[#shape - 1]), #shape - 1, shape[#shape])
  return create.zeros(swapped, dtype):transpose(-2, -1)
end

function inputs.tensor(x, layout)
  return filled(LAYOUTS[layout](x.shape, x.dtype or "f32"), x)
end

function inputs.read(tensor)
  local values, count = create.doubles(tensor)
  local x = { shape = tensor:size(), dtype = tensor.dtype }
  for i = 1, count do
    x[i] = values[i - 1]
  end
  return x
end

return inputs
