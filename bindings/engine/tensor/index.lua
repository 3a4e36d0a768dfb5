-- Reading and writing by index or mask.
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local ops = require("halfmoon.engine.ops")

---@alias hm.Write fun(self: hm.Tensor, dim: integer, index: hm.Operand, source: hm.Operand): hm.Tensor

---@class hm.Tensor
---@field scatter hm.Write
---@field scatter_ hm.Write
---@field scatter_add hm.Write
---@field scatter_add_ hm.Write
---@field index_copy hm.Write
---@field index_copy_ hm.Write
---@field index_fill hm.Write
---@field index_fill_ hm.Write
---@field index_add hm.Write
---@field index_add_ hm.Write
local Tensor = require("halfmoon.engine.tensor.basic")

---@param dim integer
---@param index hm.Operand [n]
---@return hm.Tensor
function Tensor:index_select(dim, index)
  return ops.index_select(self, index, dim)
end

---@param dim integer
---@param index hm.Operand as this tensor's shape, except along `dim`
---@return hm.Tensor
function Tensor:gather(dim, index)
  return ops.gather(self, index, dim)
end

---@param op string
---@param accumulate boolean
---@return hm.Write
local function writer(op, accumulate)
  return function(self, dim, index, source)
    Tensor.size(self, dim or 0) -- checks both
    local places = handles.is_tensor(index) and index or create.tensor(index --[[@as table]], "i32")
    ---@cast places hm.Tensor
    ---@type any
    local values = source
    if not handles.is_tensor(values) then
      values = create.tensor(values, self.dtype)
    elseif values.dtype == "u8" then
      values = values:to(self.dtype)
    end
    if values:dim() == 0 then -- one value for every place
      local shape = places:size()
      if op:find("^index") then
        shape = self:size()
        shape[dim % (#shape + 1)] = places:numel()
      end
      values = values:expand(shape)
    end
    return ops[op](self, places, values, dim, accumulate)
  end
end

for _, suffix in ipairs({ "", "_" }) do
  Tensor["scatter" .. suffix] = writer("scatter" .. suffix, false)
  Tensor["scatter_add" .. suffix] = writer("scatter" .. suffix, true)
  Tensor["index_copy" .. suffix] = writer("index_put" .. suffix, false)
  Tensor["index_fill" .. suffix] = Tensor["index_copy" .. suffix]
  Tensor["index_add" .. suffix] = writer("index_put" .. suffix, true)
end

---The positions of the elements that are not 0, counted through the flattened tensor: [n], i32.
---@return hm.Tensor
function Tensor:nonzero()
  local mask = ops.ne(self, 0):flatten()
  local count = mask:numel() < 2 ^ 24 and mask:sum() or mask:int():cumsum(1):select(1, -1)
  return ops.nonzero(mask, count:item())
end

---@param mask hm.Tensor broadcast to this tensor's shape
---@return hm.Tensor
function Tensor:masked_select(mask)
  return Tensor.flatten(self):index_select(1, Tensor.expand_as(mask, self):nonzero())
end

---How often each of 1, 2, ... occurs, or the sum of its weights, as f32. Label 0 is not counted.
---@param weights? hm.Tensor|integer a number stands for `minlength`
---@param minlength? integer
---@return hm.Tensor
function Tensor:bincount(weights, minlength)
  if type(weights) == "number" then
    weights, minlength = nil, weights
  end
  errors.expect_count("bincount: 'minlength'", minlength or 0, 0)
  local least, most = 0, 0
  if Tensor.numel(self) > 0 then
    least, most = self:min():item(), self:max():item()
  end
  if least < 0 or self:dim() ~= 1 then
    errors.raise("bincount: needs a vector without negative values, got shape %s", self:shape_text())
  end
  local length = math.max(minlength or 0, most)
  return create.zeros({ length + 1 }):index_add(1, self + 1, weights or 1):narrow(1, 2, length)
end

local indexing = {}

---The rows that a list of indices or a mask names, in the tensor that they index.
local function rows_of(tensor, key)
  if key.dtype ~= "u8" then
    return tensor, key
  elseif key:dim() > 1 and key:has_shape(tensor:size()) then
    return tensor:flatten(), key:nonzero()
  elseif not key:has_shape({ tensor:size(1) }) then
    errors.raise("a mask of shape %s does not fit shape %s", key:shape_text(), tensor:shape_text())
  end
  return tensor, key:nonzero()
end

---t[i], t[{ i, j }], t[indices] and t[mask].
---@param tensor hm.Tensor
---@param key any
---@return hm.Tensor
function indexing.get(tensor, key)
  if handles.is_tensor(key) then
    local source, rows = rows_of(tensor, key)
    return rows:dim() == 0 and source:select(1, rows:item()) or source:index_select(1, rows)
  end
  for _, index in ipairs(type(key) == "table" and key or { key or false }) do
    tensor = tensor:select(1, index)
  end
  return tensor
end

---The same keys, assigned to.
---@param tensor hm.Tensor
---@param key any
---@param value any
function indexing.set(tensor, key, value)
  if not handles.is_tensor(key) or key:dim() == 0 then
    indexing.get(tensor, key):copy_(value)
    return
  end
  local target, rows = rows_of(tensor, key)
  target:index_copy_(1, rows, value)
  if not rawequal(target, tensor) then -- flattening may have made a copy
    tensor:copy_(target:reshape(tensor:size()))
  end
end

return indexing
