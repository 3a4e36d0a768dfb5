-- hm.alignment: distribution alignment, in USB's form. Each row of probabilities is multiplied by
-- target / (the model's running mean prediction), and scaled back to unit sum.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local options = require("halfmoon.util.options")

local EPSILON = 1e-6

---@class hm.Alignment
---@field momentum number
---@field target hm.Tensor [K]
---@field mean? hm.Tensor [K], from the first batch on
---@overload fun(probs: hm.Tensor, labelled?: hm.Tensor): hm.Tensor

---@param self hm.Alignment
---@param probs any
---@return hm.Tensor [K]
local function batch_mean(self, probs)
  local is_tensor = handles.is_tensor(probs)
  if not (is_tensor and probs:dim() == 2 and #probs > 0 and probs:size(2) == #self.target) then
    local got = is_tensor and "shape " .. probs:shape_text() or type(probs)
    errors.raise("alignment: takes probabilities of shape [rows, %d], got %s", #self.target, got)
  end
  return probs:detach():mean(1)
end

---Updates the running means, and then aligns.
---@param self hm.Alignment
---@param probs hm.Tensor [B, K]
---@param labelled? hm.Tensor [L, K], predictions whose running mean the target follows
---@return hm.Tensor [B, K]
local function align(self, probs, labelled)
  local mean, rate = batch_mean(self, probs), 1 - self.momentum
  self.target = labelled and self.target:lerp(batch_mean(self, labelled), rate) or self.target
  self.mean = self.mean and self.mean:lerp(mean, rate) or mean
  local scaled = probs * ((self.target + EPSILON) / (self.mean + EPSILON))
  return scaled / scaled:sum(2, true)
end

local METATABLE = { __call = align }

---@param target hm.Tensor|integer class shares [K], or K for equal ones
---@param momentum? number 0.999 by default
---@return hm.Alignment
return function(target, momentum)
  ---@type any
  local shares = target
  if type(target) == "number" then
    errors.expect_count("alignment: the number of classes", target, 1)
    shares = constructors.ones(target)
  elseif not (handles.is_tensor(shares) and shares:dim() == 1) then
    local got = handles.is_tensor(shares) and "shape " .. shares:shape_text() or type(shares)
    errors.raise("alignment: the target is a number of classes or a vector of their shares, got %s", got)
  end
  local total = shares:sum():item()
  if not (total > 0 and total < math.huge and shares:min():item() >= 0) then
    errors.raise("alignment: the target's shares must be finite, not negative and not all 0")
  end
  local self = {
    target = shares:detach() / total,
    momentum = options.convert("momentum", momentum or 0.999, 0, { 0, 1 }),
  }
  return setmetatable(self, METATABLE) --[[@as hm.Alignment]]
end
