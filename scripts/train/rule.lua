-- A running rule: calls its hooks, and checks what they return.
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")

---@class hm.Decision
---@field weight hm.Tensor [B], f32
---@field target hm.Tensor labels [B] or probabilities [B, K]
---@field loss? hm.Tensor|number
---@field indicator? hm.Tensor [B], what the rule judged by, if not the confidence

---@class hm.Rule
---@field name string
---@field options table<string, any>
---@field base? hm.Rule
---@field log fun(self: hm.Rule, name: string, value: hm.Tensor|number)
---@field [string] any
local Rule = {}

---@param value any
---@return string
local function describe(value)
  return handles.is_tensor(value) and "shape " .. value:shape_text() or type(value)
end

---@param rule hm.Rule
---@param hook string
local function refuse(rule, hook, format, ...)
  error(("%s: rule '%s', %s: " .. format):format(errors.end_of(rule[hook]), rule.name, hook, ...), 0)
end

---A loss term, which may be absent.
local function check_term(rule, hook, term)
  if term and type(term) ~= "number" and not (handles.is_tensor(term) and term:numel() == 1) then
    refuse(rule, hook, "the loss must be one number, got %s; take a :mean()", describe(term))
  end
  return handles.is_tensor(term) and term:reshape({}) or term
end

local function check_weight(rule, weight, rows)
  if not (handles.is_tensor(weight) and weight:has_shape({ rows })) then
    refuse(rule, "weigh", "the weight must have shape [%d], got %s", rows, describe(weight))
  elseif weight.dtype ~= "u8" then
    -- Rounding may leave a product of probabilities just above 1.
    local stray = weight:detach():ne(weight:detach():clamp(0, 1 + 1e-5))
    if stray:sum():item() > 0 then
      refuse(rule, "weigh", "weights must be from 0 to 1, got %g", weight[stray][1]:item())
    end
  end
  return weight:float()
end

local function check_target(rule, target, u)
  local rows, classes = u.logits:size(1), u.logits:size(2)
  if
    not (handles.is_tensor(target) and (target:has_shape({ rows }) or target:has_shape({ rows, classes })))
  then
    refuse(
      rule,
      "weigh",
      "the target must have shape [%d] or [%d, %d], got %s",
      rows,
      rows,
      classes,
      describe(target)
    )
  elseif target:dim() == 2 then
    return target:float()
  end
  local stray = target:ne(target:int():clamp(0, classes))
  if stray:sum():item() > 0 then
    refuse(
      rule,
      "weigh",
      "labels must be whole numbers from 0 to %d, got %g",
      classes,
      target[stray][1]:item()
    )
  end
  return target:int()
end

local RESULT_FIELDS = { loss = true, target = true, weight = true }

---Calls `weigh`, and returns its answer in full form. A wrapping rule calls this on `self.base`.
---@param u hm.Unlabelled
---@return hm.Decision
function Rule:decide(u)
  local result = errors.call_hook(self.weigh, self, u)
  result = type(result) == "table" and result or { weight = result }
  for key in pairs(result) do
    if not RESULT_FIELDS[key] then
      refuse(self, "weigh", "%s", names.unknown("field", key, names.sorted(RESULT_FIELDS)))
    end
  end
  local own_target = result.target and not rawequal(result.target, u.label)
  return {
    weight = check_weight(self, result.weight, u.index:size(1)),
    target = own_target and check_target(self, result.target, u) or u.label,
    loss = check_term(self, "weigh", result.loss),
  }
end

local rules = {}

---The outermost `criterion`'s losses [B], or nil if no rule has one.
---@param rule hm.Rule?
---@param u hm.Unlabelled
---@param out table
---@return hm.Tensor?
function rules.criterion(rule, u, out)
  if not rule or not rule.criterion then
    return rule and rules.criterion(rule.base, u, out)
  end
  local losses = errors.call_hook(rule.criterion, rule, u, out)
  if not (handles.is_tensor(losses) and losses:has_shape(out.weight:size())) then
    refuse(
      rule,
      "criterion",
      "the losses must have shape %s, got %s",
      out.weight:shape_text(),
      describe(losses)
    )
  end
  return losses
end

---`total` plus the `loss` of the rule and of those it wraps.
---@param rule hm.Rule?
---@param u hm.Unlabelled
---@param out table
---@param total hm.Tensor
---@return hm.Tensor
function rules.add_losses(rule, u, out, total)
  while rule do
    local term = rule.loss and check_term(rule, "loss", errors.call_hook(rule.loss, rule, u, out))
    total, rule = term and total + term or total, rule.base
  end
  return total
end

---Whether a method must go through `unlabelled_loss` to honour this rule.
---@param rule hm.Rule?
---@return boolean
function rules.shapes_loss(rule)
  return rule ~= nil and (rule.loss ~= nil or rule.criterion ~= nil or rules.shapes_loss(rule.base))
end

---@param rule hm.Rule?
function rules.end_pass(rule)
  if rule then
    rules.end_pass(rule.base)
    if rule.pass_end then
      errors.call_hook(rule.pass_end, rule)
    end
  end
end

---@param part hm.Part
---@param task hm.Task
---@param log function
---@return hm.Rule
function rules.start(part, task, log)
  local class = options.merge(part.definition, Rule, { name = part.name, log = log })
  local rule =
    { options = options.merge(part.options), base = part.base and rules.start(part.base, task, log) }
  setmetatable(rule, { __index = class })
  if rule.init then
    errors.call_hook(rule.init, rule, task)
  end
  return rule
end

return rules
