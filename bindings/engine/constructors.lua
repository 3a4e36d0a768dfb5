-- The constructors of `hm`. Sizes come as a list or one by one, and a type may follow them.
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local later = require("halfmoon.engine.later")
local ops = require("halfmoon.engine.ops")
local random = require("halfmoon.engine.random")
local Tensor = require("halfmoon.engine.tensor.basic")

local constructors = {}

---From a number, nested lists, or a tensor, which is copied without its history.
---@param values hm.Operand
---@param dtype? hm.Dtype
---@return hm.Tensor
function constructors.tensor(values, dtype)
  if handles.is_tensor(values) then
    ---@cast values hm.Tensor
    return create.unfilled(values:size(), dtype or values.dtype):copy_(values:detach())
  end
  return create.tensor(values --[[@as table]], dtype)
end

---@param ... integer|integer[]|hm.Dtype
---@return hm.Tensor
function constructors.zeros(...)
  return create.zeros(create.read_shape(...))
end

---@param ... integer|integer[]|hm.Dtype
---@return hm.Tensor
function constructors.ones(...)
  return ops.fill_(create.unfilled(create.read_shape(...)), 1)
end

---@param shape integer[]|integer
---@param value hm.Operand
---@param dtype? hm.Dtype
---@return hm.Tensor
function constructors.full(shape, value, dtype)
  dtype = dtype or (type(value) == "boolean" and "u8" or "f32")
  return create.unfilled((create.read_shape(shape)), dtype):copy_(value)
end

---@param like hm.Tensor
---@return hm.Tensor
function constructors.zeros_like(like)
  return create.zeros(Tensor.size(like), like.dtype, like.device)
end

---@param like hm.Tensor
---@param value hm.Operand
---@return hm.Tensor
function constructors.full_like(like, value)
  return create.unfilled(Tensor.size(like), like.dtype, like.device):copy_(value)
end

---@param like hm.Tensor
---@return hm.Tensor
function constructors.ones_like(like)
  return constructors.full_like(like, 1)
end

---@param like hm.Tensor
---@return hm.Tensor
function constructors.rand_like(like)
  return random.rand(Tensor.size(like))
end

---@param like hm.Tensor
---@return hm.Tensor
function constructors.randn_like(like)
  return random.randn(Tensor.size(like))
end

---first, first + step, ... up to and including `last`, as Lua's `for` counts; `arange(n)` is 1..n.
---Whole numbers give i32.
---@param first number
---@param last? number
---@param step? number
---@return hm.Tensor
function constructors.arange(first, last, step)
  if not last then
    first, last = 1, first
  end
  step = step or 1
  if type(first) ~= "number" or type(last) ~= "number" or type(step) ~= "number" or step == 0 then
    errors.raise("arange: takes numbers, and a step that is not 0")
  end
  local count = math.max(math.floor((last - first) / step + 1e-9) + 1, 0)
  local whole = first % 1 == 0 and step % 1 == 0 and math.max(math.abs(first), math.abs(last)) < 2 ^ 31
  return ops.arange_(create.unfilled({ count }, whole and "i32" or "f32"), first, step)
end

---@param first number
---@param last number
---@param count integer
---@return hm.Tensor
function constructors.linspace(first, last, count)
  errors.expect("linspace: 'first'", first, "number")
  errors.expect("linspace: 'last'", last, "number")
  errors.expect_count("linspace: 'count'", count, 0)
  return ops.arange_(create.unfilled({ count }), first, (last - first) / math.max(count - 1, 1))
end

---[...] -> [..., classes], f32. Label 0 gives a row of zeros.
---@param labels hm.Operand
---@param classes integer
---@return hm.Tensor
function constructors.one_hot(labels, classes)
  errors.expect_count("one_hot: the number of classes", classes, 0)
  local column = ops.unsqueeze(labels, -1)
  local hot = column:eq(constructors.arange(classes))
  local stray = hot:sum(-1, true):ne(column:bool())
  local values = column:detach()
  stray = stray:detach()
  later.read(stray:sum(), function(strays)
    if strays > 0 then
      errors.raise("one_hot: label %g is outside 0..%d", values[stray][1]:item(), classes)
    end
  end)
  return hot:float()
end

---@param n integer
---@return hm.Tensor
function constructors.eye(n)
  errors.expect_count("eye: the size", n, 0)
  local positions = constructors.arange(n)
  return positions:unsqueeze(2):eq(positions):float()
end

return constructors
