-- Layers and losses as plain functions. Losses give one value a row; take the :mean() yourself.
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")
local ops = require("halfmoon.engine.ops")
local Tensor = require("halfmoon.engine.tensor.basic")

local functional = {}

---@type fun(mask: hm.Operand, a: hm.Operand, b: hm.Operand): hm.Tensor
functional.where = ops.where
---@type fun(x: hm.Tensor, weight: hm.Tensor, bias: hm.Tensor, eps?: number): hm.Tensor
functional.layer_norm = ops.layer_norm
---@type fun(q: hm.Tensor, k: hm.Tensor, v: hm.Tensor, heads?: integer): hm.Tensor
functional.attention = ops.attention
---@type fun(z: hm.Tensor, labels: hm.Operand, temperature?: number, negatives_only?: boolean): hm.Tensor
functional.contrastive = ops.contrastive
---@type fun(z: hm.Tensor, k: integer): hm.Tensor
functional.knn = ops.knn
---@type fun(seeds: hm.Tensor, z: hm.Tensor, neighbours: hm.Tensor, mu?: number, power?: number): hm.Tensor
functional.propagate = ops.propagate

local ACTIVATIONS = { none = 0, relu = 1, gelu = 2 }

---activation(x weight^T + bias)
---@param x hm.Tensor [..., in]
---@param weight hm.Tensor [out, in]
---@param bias? hm.Tensor [out]
---@param activation? "none"|"relu"|"gelu"
---@return hm.Tensor
function functional.linear(x, weight, bias, activation)
  return ops.linear(x, weight, bias, names.pick("activation", ACTIVATIONS, activation or "none"))
end

---Scales to unit length along `dim`.
---@param x hm.Tensor
---@param dim? integer the last by default
---@return hm.Tensor
function functional.normalize(x, dim)
  return dim and ops.normalize(ops.transpose(x, dim, -1)):transpose(dim, -1) or ops.normalize(x)
end

---@param logits hm.Tensor [N, K]
---@param target hm.Operand labels [N], where 0 gives no loss, or probabilities [N, K]
---@return hm.Tensor losses [N]
function functional.cross_entropy(logits, target)
  if
    not handles.is_tensor(target) or Tensor.dim(target --[[@as hm.Tensor]]) ~= 2
  then
    return ops.cross_entropy(logits, target)
  end
  ---@cast target hm.Tensor
  local log_p = ops.log_softmax(logits, -1)
  if not target:has_shape(log_p:size()) then
    local message = "cross_entropy: logits of shape %s take labels [N] or probabilities %s, got %s"
    errors.raise(message, log_p:shape_text(), log_p:shape_text(), target:shape_text())
  end
  return -(log_p:clamp(-3e38) * target):sum(2) -- so that 0 log 0 is 0
end

return functional
