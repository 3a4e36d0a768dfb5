-- Reductions and ordering. Without `dim`, a reduction covers the whole tensor.
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local ops = require("halfmoon.engine.ops")

---@class hm.Tensor
local Tensor = require("halfmoon.engine.tensor.basic")

---@alias hm.Dims integer|integer[]

---@type fun(self: hm.Tensor, dim?: integer): hm.Tensor
Tensor.softmax = ops.softmax
---@type fun(self: hm.Tensor, dim?: integer): hm.Tensor
Tensor.log_softmax = ops.log_softmax
---@type fun(self: hm.Tensor, dim?: integer, keepdim?: boolean): hm.Tensor
Tensor.logsumexp = ops.logsumexp
---@type fun(self: hm.Tensor, dim?: integer, descending?: boolean): hm.Tensor
Tensor.argsort = ops.argsort
---@type fun(self: hm.Tensor, dim: integer): hm.Tensor
Tensor.cumsum = ops.cumsum

---@param x hm.Tensor
---@param dim? integer
---@return hm.Tensor, integer
local function along(x, dim)
  local dims = Tensor.dim(x)
  if dim then
    return x, dim
  end
  return dims == 1 and x or ops.reshape(x, { -1 }), 1
end

---Beside bf16, a plain number would itself be rounded to bf16.
---@param total hm.Tensor
---@param count number
---@return hm.Tensor
local function divide(total, count)
  return (total:float() / count):to(total.dtype)
end

---@param dim? hm.Dims
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:sum(dim, keepdim)
  if type(dim) ~= "table" then
    local x, axis = along(self, dim)
    return ops.sum(x, axis, keepdim)
  end
  local total, dims, summed = self, Tensor.dim(self), {}
  for _, axis in ipairs(dim) do
    total = ops.sum(total, axis, true)
    summed[axis % (dims + 1)] = true
  end
  for axis = dims, 1, -1 do
    total = summed[axis] and not keepdim and total:squeeze(axis) or total
  end
  return total
end

---@param dim? hm.Dims
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:mean(dim, keepdim)
  local total = Tensor.sum(self, dim, keepdim)
  return divide(total, self:numel() / math.max(total:numel(), 1))
end

---@param dim? hm.Dims
---@param unbiased? boolean true by default
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:var(dim, unbiased, keepdim)
  local squares = ops.sub(self, Tensor.mean(self, dim, dim ~= nil)):square():sum(dim, keepdim)
  local count = self:numel() / math.max(squares:numel(), 1)
  return divide(squares, math.max(count - (unbiased == false and 0 or 1), 0))
end

---@param dim? hm.Dims
---@param unbiased? boolean true by default
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:std(dim, unbiased, keepdim)
  return Tensor.var(self, dim, unbiased, keepdim):sqrt()
end

---@param p? number 2 by default
---@param dim? hm.Dims
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:norm(p, dim, keepdim)
  if p == math.huge then
    return (
      ops.abs(self):max(dim --[[@as integer?]], keepdim)
    )
  elseif p and not (type(p) == "number" and p > 0) then
    errors.raise("norm: 'p' must be a number above 0, got %s", tostring(p))
  end
  local total = ops.pow(ops.abs(self), p or 2):sum(dim, keepdim)
  return total:where(total, 1):pow(1 / (p or 2)):where(total, 0) -- the gradient at 0 is 0
end

---@param dim? hm.Dims
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:any(dim, keepdim)
  return ops.ne(self, 0):sum(dim, keepdim):gt(0)
end

---@param dim? hm.Dims
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:all(dim, keepdim)
  return ops.eq(self, 0):sum(dim, keepdim):eq(0)
end

---@param dim? integer
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:argmax(dim, keepdim)
  local x, axis = along(self, dim)
  return ops.argmax(x, axis, keepdim)
end

---@param dim? integer
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:argmin(dim, keepdim)
  local x, axis = along(self, dim)
  return ops.argmin(x, axis, keepdim)
end

---The values at the positions that `locate(x, dim)` gives, and with `dim` those positions too.
---@return hm.Tensor, hm.Tensor
local function pick(tensor, dim, keepdim, locate)
  local x, axis = along(tensor, dim)
  local index = locate(x, axis, true)
  local values = ops.gather(x, index, axis)
  if not dim then
    return values:squeeze(1) ---@diagnostic disable-line: missing-return-value, return-type-mismatch
  elseif keepdim then
    return values, index
  end
  return values:squeeze(axis), index:squeeze(axis)
end

---@param dim? integer|hm.Tensor a tensor gives the elementwise maximum
---@param keepdim? boolean
---@return hm.Tensor values
---@return hm.Tensor indices when `dim` is given
function Tensor:max(dim, keepdim)
  if handles.is_tensor(dim) then
    return ops.maximum(self, dim) ---@diagnostic disable-line: missing-return-value
  end
  return pick(self, dim, keepdim, ops.argmax)
end

---@param dim? integer|hm.Tensor a tensor gives the elementwise minimum
---@param keepdim? boolean
---@return hm.Tensor values
---@return hm.Tensor indices when `dim` is given
function Tensor:min(dim, keepdim)
  if handles.is_tensor(dim) then
    return ops.minimum(self, dim) ---@diagnostic disable-line: missing-return-value
  end
  return pick(self, dim, keepdim, ops.argmin)
end

---@param dim? integer
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:amax(dim, keepdim)
  return (pick(self, dim, keepdim, ops.argmax))
end

---@param dim? integer
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:amin(dim, keepdim)
  return (pick(self, dim, keepdim, ops.argmin))
end

---The lower of the two middle values, for an even count; NaN if any value is.
---@param dim? integer
---@param keepdim? boolean
---@return hm.Tensor values
---@return hm.Tensor indices when `dim` is given
function Tensor:median(dim, keepdim)
  return pick(self, dim, keepdim, function(x, axis)
    local count = x:size(axis)
    if count == 0 then
      errors.raise("median: dimension %d of shape %s is empty", axis, x:shape_text())
    end
    local order = ops.argsort(x, axis)
    local last = order:narrow(axis, count, 1) -- where a NaN would be
    return last:where(x:gather(axis, last):isnan(), order:narrow(axis, math.ceil(count / 2), 1))
  end)
end

---Stable.
---@param dim? integer the last by default
---@param descending? boolean
---@return hm.Tensor values
---@return hm.Tensor indices
function Tensor:sort(dim, descending)
  local index = ops.argsort(self, dim, descending)
  return ops.gather(self, index, dim or -1), index
end

---@param k integer
---@param dim? integer the last by default
---@param largest? boolean true by default
---@return hm.Tensor values
---@return hm.Tensor indices
function Tensor:topk(k, dim, largest)
  local index = ops.argsort(self, dim, largest ~= false):narrow(dim or -1, 1, k)
  return ops.gather(self, index, dim or -1), index
end

---Interpolates linearly between the nearest values; NaN if any value is.
---@param q number from 0 to 1
---@param dim? integer
---@param keepdim? boolean
---@return hm.Tensor
function Tensor:quantile(q, dim, keepdim)
  local x, axis = along(self, dim)
  local count = x:size(axis)
  if type(q) ~= "number" or not (q >= 0 and q <= 1) or count == 0 then
    errors.raise("quantile: needs q from 0 to 1 and some values, got %s and shape %s", q, x:shape_text())
  end
  local sorted, position = x:sort(axis):float(), 1 + q * (count - 1)
  local value = sorted:narrow(axis, math.floor(position), 1)
  if position % 1 > 0 then
    value = value:lerp(sorted:narrow(axis, math.ceil(position), 1), position % 1)
  end
  value = value:masked_fill(sorted:narrow(axis, count, 1):isnan(), 0 / 0)
  return keepdim and value or value:squeeze(axis)
end

---Whether shapes and values are the same.
---@param other hm.Tensor
---@return boolean
function Tensor:equal(other)
  return Tensor.has_shape(self, Tensor.size(other)) and self:eq(other):all():item() == 1
end

---Whether |self - other| <= atol + rtol |other| everywhere.
---@param other hm.Operand
---@param rtol? number 1e-5 by default
---@param atol? number 1e-8 by default
---@return boolean
function Tensor:allclose(other, rtol, atol)
  local gap = ops.abs(ops.sub(self, other))
  local close = gap:le(ops.abs(other) * (rtol or 1e-5) + (atol or 1e-8)):logical_and(gap:isfinite())
  return close:logical_or(ops.eq(self, other)):all():item() == 1
end
