-- Random tensors. A stream is named by (seed, purpose, step); each call takes its next draw, so
-- what one part of a run draws never shifts what another gets.
local C = require("halfmoon.engine.library")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local ops = require("halfmoon.engine.ops")

local random = {}

---@param seed integer
---@param purpose string
---@param step integer
local function new_stream(seed, purpose, step)
  if type(seed) ~= "number" or seed % 1 ~= 0 or type(purpose) ~= "string" then
    errors.raise("a random stream needs a whole number as its seed and a string as its purpose")
  end
  return { key = C.hm_random_key(seed + 0, purpose), step = step, draw = 0 }
end

local stream = new_stream(1, "script", 0)

local function use(chosen)
  stream = chosen
end

---Restarts the random numbers of code outside a run. The seed is 1 at first.
---@param seed integer
function random.manual_seed(seed)
  use(new_stream(seed, "script", 0))
end

---Calls `body(...)` with its own stream.
---@param seed integer
---@param purpose string
---@param step integer
---@param body function
---@param ... any
---@return any ...
function random.with(seed, purpose, step, body, ...)
  local previous = stream
  use(new_stream(seed, purpose, step))
  return errors.finally(use, previous, body, ...)
end

---The key, step and draw that a random op takes.
---@return number, integer, integer
function random.next_draw()
  stream.draw = stream.draw + 1
  return stream.key, stream.step, stream.draw
end

local function fill(op, tensor, ...)
  local key, step, draw = random.next_draw()
  return op(tensor, key, step, draw, ...)
end

---Uniform on [0, 1).
---@param ... integer|integer[]|hm.Dtype
---@return hm.Tensor
function random.rand(...)
  return fill(ops.uniform_, create.unfilled(create.read_shape(...)), 0)
end

---Standard normal.
---@param ... integer|integer[]|hm.Dtype
---@return hm.Tensor
function random.randn(...)
  return fill(ops.normal_, create.unfilled(create.read_shape(...)), 0)
end

---Whole numbers from `low` to `high`, both included.
---@param low integer
---@param high any an integer, or the shape when `low` is left out
---@param shape integer[]
---@return hm.Tensor
---@overload fun(high: integer, shape: integer[]): hm.Tensor
function random.randint(low, high, shape)
  if type(high) == "table" then
    return random.randint(1, low, high)
  end
  if type(low) ~= "number" or type(high) ~= "number" or type(shape) ~= "table" or low % 1 ~= 0 then
    errors.raise("randint: takes whole bounds and a shape, as in hm.randint(1, 6, { 10 })")
  elseif not (low <= high and low > -2 ^ 31 and high < 2 ^ 31) then
    errors.raise("randint: needs bounds in rising order that fit in i32, got %.0f and %.0f", low, high)
  end
  return fill(ops.randint_, create.unfilled(shape, "i32"), 0, high - low + 1):add_(low - 1)
end

---`count` entries, after the first `skipped`, of an endless series of permutations of 1..n.
---@param n integer
---@param count integer
---@param skipped integer
---@param device? hm.Device
---@return hm.Tensor
function random.shuffled(n, count, skipped, device)
  return fill(ops.shuffle_, create.unfilled({ count or false }, "i32", device), skipped, n)
end

---@param n integer
---@return hm.Tensor
function random.randperm(n)
  return random.shuffled(n == 0 and 1 or n, n, 0)
end

---Zeroes each element with chance p and scales the rest by 1 / (1 - p).
---@param x hm.Tensor
---@param p? number 0.5 by default
---@param training? boolean false returns x
---@return hm.Tensor
function random.dropout(x, p, training)
  return (p == 0 or training == false) and x or fill(ops.dropout, x, 0, p or 0.5)
end

---@class hm.Tensor
local Tensor = require("halfmoon.engine.tensor.basic")

---@param low? number 0 by default
---@param high? number 1 by default
---@return hm.Tensor self
function Tensor:uniform_(low, high)
  errors.expect("uniform_: 'low'", low or 0, "number")
  errors.expect("uniform_: 'high'", high or 1, "number")
  return ops.add_(ops.mul_(fill(ops.uniform_, self, 0), (high or 1) - (low or 0)), low or 0)
end

---@param mean? number 0 by default
---@param std? number 1 by default
---@return hm.Tensor self
function Tensor:normal_(mean, std)
  return ops.add_(ops.mul_(fill(ops.normal_, self, 0), std or 1), mean or 0)
end

---A mask that is set with each element's chance.
---@return hm.Tensor
function Tensor:bernoulli()
  return random.rand(Tensor.size(self)):lt(self)
end

return random
