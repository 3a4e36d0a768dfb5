-- Methods that rearrange a tensor, and functions that join several.
local C = require("halfmoon.engine.library")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local ops = require("halfmoon.engine.ops")

---@class hm.Tensor
local Tensor = require("halfmoon.engine.tensor.basic")

local MOST_PIECES = 2 ^ 19

---One size may be -1. Shares the elements if the tensor is contiguous.
---@param ... integer|integer[]
---@return hm.Tensor
function Tensor:reshape(...)
  return ops.reshape(self, (create.read_shape(...)))
end

---@param ... integer|integer[] -1 keeps a size
---@return hm.Tensor
function Tensor:expand(...)
  return ops.expand(self, (create.read_shape(...)))
end

---@param other hm.Tensor
---@return hm.Tensor
function Tensor:expand_as(other)
  return ops.expand(self, Tensor.size(other))
end

---Merges the dimensions from `first` (1 by default) on.
---@param first? integer
---@return hm.Tensor
function Tensor:flatten(first)
  local shape = Tensor.size(self)
  local kept, merged = 0, 1
  if first and self:size(first) then
    kept = first > 0 and first - 1 or #shape + first
  end
  while #shape > kept do
    merged = merged * table.remove(shape)
  end
  shape[kept + 1] = merged
  return ops.reshape(self, shape)
end

---@type fun(self: hm.Tensor, dim1: integer, dim2: integer): hm.Tensor
Tensor.transpose = ops.transpose
---@type fun(self: hm.Tensor, dim: integer, first: integer, length: integer): hm.Tensor
Tensor.narrow = ops.narrow
---@type fun(self: hm.Tensor, dim: integer): hm.Tensor
Tensor.unsqueeze = ops.unsqueeze
Tensor.view = Tensor.reshape

---@return hm.Tensor
function Tensor:t()
  return Tensor.dim(self) < 2 and self or ops.transpose(self, -2, -1)
end

---Removes dimension `dim` if its size is 1, or without `dim` all such.
---@param dim? integer
---@return hm.Tensor
function Tensor:squeeze(dim)
  if dim then
    return ops.squeeze(self, dim)
  end
  local result = self
  for d = Tensor.dim(self), 1, -1 do
    result = ops.squeeze(result, d)
  end
  return result
end

---@param ... integer|integer[] the old dimensions in their new order
---@return hm.Tensor
function Tensor:permute(...)
  local order, result, dims = create.read_shape(...), self, Tensor.dim(self)
  local at = {} -- the old dimension now in each place
  for d = 1, dims do
    at[d] = d
  end
  for d = 1, math.max(dims, #order) do
    local from = d
    while at[from] and at[from] ~= order[d] and at[from] - dims - 1 ~= order[d] do
      from = from + 1
    end
    if not at[from] then
      errors.raise("permute: needs each dimension of shape %s once", self:shape_text())
    end
    result, at[d], at[from] = ops.transpose(result, d, from), at[from], at[d]
  end
  return result
end

---The slice at `index` (negative counts from the end), without dimension `dim`.
---@param dim integer
---@param index integer
---@return hm.Tensor
function Tensor:select(dim, index)
  local size = Tensor.size(self, dim or 0)
  if type(index) ~= "number" or index == 0 or math.abs(index) > size then
    local message = "index %s is outside dimension %d of shape %s (indices count from 1)"
    errors.raise(message, tostring(index), dim, self:shape_text())
  end
  return ops.squeeze(ops.narrow(self, dim, index > 0 and index or size + 1 + index, 1), dim)
end

---A list of pieces, each of `sizes` slices, or of the listed sizes.
---@param sizes integer|integer[]
---@param dim? integer 1 by default
---@return hm.Tensor[]
function Tensor:split(sizes, dim)
  local total, first, pieces = Tensor.size(self, dim or 1), 1, {}
  local listed = type(sizes) == "table"
  if not listed then
    errors.expect_count("split: the size", sizes, 1)
    if total / sizes > MOST_PIECES then
      errors.raise("split: shape %s gives more than the limit of %d pieces", self:shape_text(), MOST_PIECES)
    end
  end
  while listed and #pieces < #sizes or not listed and first <= total do
    local length = not listed and math.min(sizes --[[@as integer]], total - first + 1) or sizes[#pieces + 1]
    errors.expect_count("split: each size", length, 0)
    pieces[#pieces + 1], first = ops.narrow(self, dim or 1, first, length), first + length
  end
  if first ~= total + 1 then
    errors.raise("split: the sizes do not cover dimension %d of shape %s", dim or 1, self:shape_text())
  end
  return pieces
end

---A list of at most `count` pieces.
---@param count integer
---@param dim? integer
---@return hm.Tensor[]
function Tensor:chunk(count, dim)
  errors.expect_count("chunk: the count", count, 1)
  return Tensor.split(self, math.max(math.ceil(Tensor.size(self, dim or 1) / count), 1), dim)
end

local joining = {}

---@param tensors hm.Tensor[]
---@param dim? integer 1 by default
---@return hm.Tensor
function joining.cat(tensors, dim)
  if type(tensors) ~= "table" or #tensors == 0 then
    errors.raise("cat: needs a list of tensors, as in hm.cat({ a, b })")
  elseif #tensors <= C.HM_MAX_INPUTS then
    return ops.cat(tensors, dim)
  end
  local parts = {}
  for first = 1, #tensors, C.HM_MAX_INPUTS do
    local last = math.min(first + C.HM_MAX_INPUTS - 1, #tensors)
    parts[#parts + 1] = ops.cat({ unpack(tensors, first, last) }, dim)
  end
  return joining.cat(parts, dim)
end

---Joins along a new dimension.
---@param tensors hm.Tensor[]
---@param dim? integer 1 by default
---@return hm.Tensor
function joining.stack(tensors, dim)
  local widened = {}
  for i, tensor in ipairs(type(tensors) == "table" and tensors or {}) do
    widened[i] = ops.unsqueeze(tensor, dim or 1)
  end
  return joining.cat(widened, dim)
end

return joining
