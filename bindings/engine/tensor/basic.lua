-- The tensor's method table, with the methods that describe, read and convert a tensor.
local C = require("halfmoon.engine.library")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")
local ops = require("halfmoon.engine.ops")
local settings = require("halfmoon.engine.settings")

local pointer = handles.pointer

---@alias hm.Operand hm.Tensor|number|boolean|table

---@class hm.Tensor
---@field shape integer[]
---@field dtype hm.Dtype
---@field device hm.Device
---@field requires_grad boolean
---@field grad hm.Tensor?
---@field T hm.Tensor
---@field [integer] hm.Tensor
---@field [hm.Tensor] hm.Tensor
---@operator add(hm.Operand): hm.Tensor
---@operator sub(hm.Operand): hm.Tensor
---@operator mul(hm.Operand): hm.Tensor
---@operator div(hm.Operand): hm.Tensor
---@operator pow(hm.Operand): hm.Tensor
---@operator mod(hm.Operand): hm.Tensor
---@operator unm: hm.Tensor
local Tensor = {}

---@return integer
function Tensor:dim()
  return C.hm_tensor_dims(pointer(self))
end

---One dimension's size, or without `dim` a list of them all.
---@param dim? integer
---@return any
function Tensor:size(dim)
  local dims, sizes = Tensor.dim(self), C.hm_tensor_get_size(pointer(self))
  if type(dim) == "nil" then
    local shape = {}
    for d = 1, dims do
      shape[d] = tonumber(sizes[d - 1])
    end
    return shape
  elseif type(dim) ~= "number" or dim % 1 ~= 0 or dim == 0 or math.abs(dim) > dims then
    errors.raise("a tensor of shape %s has no dimension %s", self:shape_text(), tostring(dim))
  end
  return tonumber(sizes[dim > 0 and dim - 1 or dims + dim])
end

---@param shape integer[]
---@return boolean
function Tensor:has_shape(shape)
  errors.expect("has_shape: the shape", shape, "table")
  local same = Tensor.dim(self) == #shape
  for d = 1, #shape do
    same = same and self:size(d) == shape[d]
  end
  return same
end

---Such as "[2, 3]".
---@return string
function Tensor:shape_text()
  return "[" .. table.concat(Tensor.size(self), ", ") .. "]"
end

---@return integer
function Tensor:numel()
  return tonumber(C.hm_tensor_count(pointer(self))) --[[@as integer]]
end

---The value of a tensor with one element.
---@return number
function Tensor:item()
  if Tensor.numel(self) ~= 1 then
    errors.raise("item: needs one element, got shape %s", self:shape_text())
  end
  return create.doubles(self)[0]
end

---Nested lists of numbers.
---@return any
function Tensor:tolist()
  local values, at, shape = create.doubles(self), -1, self:size()
  local lists = 1
  for d = 1, #shape - 1 do
    lists = lists * shape[d]
    if lists > create.MOST_LISTS then
      errors.raise(
        "tolist: shape %s needs more than the limit of %d lists",
        self:shape_text(),
        create.MOST_LISTS
      )
    end
  end
  local function nest(depth)
    if depth > #shape then
      at = at + 1
      return values[at]
    end
    local list = {}
    for i = 1, shape[depth] do
      list[i] = nest(depth + 1)
    end
    return list
  end
  return nest(1)
end

---@param self hm.Tensor
---@param device integer
---@return hm.Tensor
local function on_device(self, device)
  if C.hm_tensor_device(pointer(self)) == device then
    return self
  elseif C.hm_tensor_requires_grad(pointer(self)) then
    errors.raise("to: a gradient cannot cross devices; use :detach() first")
  end
  return handles.own(C.hm_tensor_copy_to(pointer(self), device))
end

---@param target hm.Dtype|hm.Device
---@return hm.Tensor
function Tensor:to(target)
  if settings.DEVICES[target] then
    return on_device(self, settings.DEVICES[target])
  end
  local code = names.pick("type", create.DTYPES, target)
  return C.hm_tensor_dtype(pointer(self)) == code and self or ops.cast(self, code)
end

---@return hm.Tensor
function Tensor:float()
  return Tensor.to(self, "f32")
end

---@return hm.Tensor
function Tensor:int()
  return Tensor.to(self, "i32")
end

---@return hm.Tensor
function Tensor:bfloat16()
  return Tensor.to(self, "bf16")
end

---A mask of the elements that are not 0.
---@return hm.Tensor
function Tensor:bool()
  return ops.ne(self, 0)
end

---@return hm.Tensor
function Tensor:clone()
  return ops.cast(self, tonumber(C.hm_tensor_dtype(pointer(self))))
end

---The same elements without history, safe to keep after the step or module call.
---@return hm.Tensor
function Tensor:detach()
  return handles.own(C.hm_tensor_detach(pointer(self)))
end

---@param required? boolean true by default
---@return hm.Tensor self
function Tensor:requires_grad_(required)
  errors.check(C.hm_tensor_set_requires_grad(pointer(self), required ~= false))
  return self
end

---Adds this tensor's gradient to the `grad` of every leaf it depends on.
---@param grad? hm.Tensor needed unless the tensor has one element
function Tensor:backward(grad)
  errors.check(C.hm_backward(pointer(self), grad and pointer(grad) or nil))
end

---@param source hm.Operand broadcast and converted to fit
---@return hm.Tensor self
function Tensor:copy_(source)
  return type(source) == "number" and ops.fill_(self, source) or ops.copy_(self, source)
end

---@return hm.Tensor self
function Tensor:zero_()
  return ops.fill_(self, 0)
end

Tensor.long, Tensor.fill_, Tensor.contiguous = Tensor.int, Tensor.copy_, Tensor.clone

return Tensor
