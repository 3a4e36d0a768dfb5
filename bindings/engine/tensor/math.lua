-- Elementwise methods and products.
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local ops = require("halfmoon.engine.ops")

---@alias hm.Unary fun(self: hm.Tensor): hm.Tensor
---@alias hm.Binary fun(self: hm.Operand, other: hm.Operand): hm.Tensor

---@class hm.Tensor
---@field neg hm.Unary
---@field abs hm.Unary
---@field sign hm.Unary
---@field floor hm.Unary
---@field ceil hm.Unary
---@field round hm.Unary
---@field exp hm.Unary
---@field log hm.Unary
---@field log1p hm.Unary
---@field sqrt hm.Unary
---@field sin hm.Unary
---@field cos hm.Unary
---@field erf hm.Unary
---@field tanh hm.Unary
---@field sigmoid hm.Unary
---@field relu hm.Unary
---@field gelu hm.Unary
---@field add hm.Binary
---@field sub hm.Binary
---@field mul hm.Binary
---@field div hm.Binary
---@field pow hm.Binary
---@field remainder hm.Binary
---@field maximum hm.Binary
---@field minimum hm.Binary
---@field eq hm.Binary
---@field ne hm.Binary
---@field lt hm.Binary
---@field le hm.Binary
---@field gt hm.Binary
---@field ge hm.Binary
---@field add_ hm.Binary
---@field lerp_ fun(self: hm.Tensor, target: hm.Operand, weight: hm.Operand): hm.Tensor
local Tensor = require("halfmoon.engine.tensor.basic")

local OPS = [[neg abs sign floor ceil round exp log log1p sqrt sin cos erf tanh sigmoid relu gelu
  add sub mul div pow remainder maximum minimum eq ne lt le gt ge]]
for name in OPS:gmatch("%S+") do
  Tensor[name], Tensor[name .. "_"] = ops[name], ops[name .. "_"]
end

---@param min? hm.Operand
---@param max? hm.Operand
---@return hm.Tensor
function Tensor:clamp(min, max)
  if not min and not max then
    errors.raise("clamp: needs a lower or an upper bound")
  end
  local raised = min and ops.maximum(self, min) or self
  return max and ops.minimum(raised, max) or raised
end

---self + weight * (target - self)
---@param target hm.Operand
---@param weight hm.Operand
---@return hm.Tensor
function Tensor:lerp(target, weight)
  return ops.add(self, ops.mul(ops.sub(target, self), weight))
end

---@param mask hm.Tensor
---@param value hm.Operand
---@return hm.Tensor
function Tensor:masked_fill(mask, value)
  return ops.where(mask, value, self)
end

---@return hm.Tensor
function Tensor:square()
  return ops.mul(self, self)
end

---@return hm.Tensor
function Tensor:reciprocal()
  return ops.div(1, self)
end

---@return hm.Tensor
function Tensor:rsqrt()
  return ops.div(1, ops.sqrt(self))
end

for _, name in ipairs({ "clamp", "lerp", "masked_fill", "square", "reciprocal", "rsqrt" }) do
  Tensor[name .. "_"] = function(self, ...)
    handles.pointer(self) -- refuses a plain number or list
    local result = Tensor[name](self, ...)
    if result.dtype == "f32" and (self.dtype == "i32" or self.dtype == "u8") then
      errors.raise("%s_: an f32 result does not fit in a tensor of %s", name, self.dtype)
    end
    return ops.copy_(self, result)
  end
end

---This tensor where the mask is set, and `other` elsewhere.
---@param mask hm.Tensor
---@param other hm.Operand
---@return hm.Tensor
function Tensor:where(mask, other)
  return ops.where(mask, self, other)
end

---A product that refuses to broadcast: [N] times [N, 1] would give [N, N] and still train.
---@param weight hm.Tensor
---@return hm.Tensor
function Tensor:weighted(weight)
  if not Tensor.has_shape(self, Tensor.size(weight)) then
    errors.raise("weighted: shapes %s and %s differ", self:shape_text(), weight:shape_text())
  end
  return ops.mul(self, weight)
end

---@return hm.Tensor
function Tensor:isnan()
  return ops.ne(self, self)
end

---@return hm.Tensor
function Tensor:isfinite()
  return ops.lt(ops.abs(self), math.huge)
end

---@return hm.Tensor
function Tensor:logical_not()
  return ops.eq(self, 0)
end

---@param other hm.Tensor
---@return hm.Tensor
function Tensor:logical_and(other)
  return ops.where(self, ops.ne(other, 0), false)
end

---@param other hm.Tensor
---@return hm.Tensor
function Tensor:logical_or(other)
  return ops.where(self, true, ops.ne(other, 0))
end

---Matrices, batches of them, or vectors on either side.
---@param other hm.Tensor
---@return hm.Tensor
function Tensor:matmul(other)
  local row, column = Tensor.dim(self) == 1, Tensor.dim(other) == 1
  local product = ops.matmul(row and self:unsqueeze(1) or self, column and other:unsqueeze(2) or other)
  product = row and product:squeeze(-2) or product
  return column and product:squeeze(-1) or product
end

Tensor.mm, Tensor.bmm, Tensor.mv, Tensor.dot = Tensor.matmul, Tensor.matmul, Tensor.matmul, Tensor.matmul
