-- A running rule: calls its hooks, and checks what they return.
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local later = require("halfmoon.engine.later")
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
---@field task hm.Task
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

---@param rule hm.Rule
---@param field string
---@param value any
---@param rows integer
local function check_vector(rule, field, value, rows)
  if not (handles.is_tensor(value) and value:dim() == 1 and value:size(1) == rows) then
    refuse(rule, "weigh", "the %s must have shape [%d], got %s", field, rows, describe(value))
  end
end

---Fails on the first of `values` that differs from `allowed`, as a NaN always does. If the model's
---own output is NaN, the rule is not to blame, and the trainer reports the divergence.
---@param rule hm.Rule
---@param u hm.Unlabelled
---@param values hm.Tensor
---@param allowed hm.Tensor
---@param expectation string
local function check_values(rule, u, values, allowed, expectation)
  local stray, score = values:ne(allowed), u.score
  values = values:detach()
  later.read(stray:sum(), function(strays)
    if strays > 0 and score:isnan():sum():item() == 0 then
      refuse(rule, "weigh", "%s, got %g", expectation, values[stray][1]:item())
    end
  end)
end

local ALMOST_ONE = 1 + 1e-5 -- rounding may leave a product of probabilities just above 1

local function check_weight(rule, weight, u)
  check_vector(rule, "weight", weight, u.index:size(1))
  if weight.dtype ~= "u8" then
    check_values(rule, u, weight, weight:detach():clamp(0, ALMOST_ONE), "weights must be from 0 to 1")
  end
  return weight:float()
end

local function check_target(rule, target, u)
  local rows, classes = u.logits:size(1), u.logits:size(2)
  local is_tensor = handles.is_tensor(target)
  if is_tensor and target:has_shape({ rows, classes }) then
    check_values(rule, u, target, target:clamp(0, ALMOST_ONE), "a soft target must hold probabilities")
    return target:float()
  elseif not (is_tensor and target:has_shape({ rows })) then
    local message = "the target must have shape [%d] or [%d, %d], got %s"
    refuse(rule, "weigh", message, rows, rows, classes, describe(target))
  end
  local expectation = "labels must be whole numbers from 0 to " .. classes
  check_values(rule, u, target, target:int():clamp(0, classes), expectation)
  return target:int()
end

local function check_indicator(rule, indicator, u)
  check_vector(rule, "indicator", indicator, u.index:size(1))
  indicator = indicator:detach():float()
  check_values(rule, u, indicator, indicator:clamp(-3e38, 3e38), "the indicator must be finite")
  return indicator
end

local RESULT_FIELDS = { indicator = true, loss = true, target = true, weight = true }

---Calls `weigh`, and returns its answer in full form. A wrapping rule calls this on `self.base`.
---@param u hm.Unlabelled
---@return hm.Decision
function Rule:decide(u)
  local result = errors.call_hook(self.weigh, self, u)
  result = type(result) == "table" and #result == 0 and result or { weight = result }
  for _, key in ipairs(names.sorted(result)) do
    if not RESULT_FIELDS[key] then
      refuse(self, "weigh", "%s", names.unknown("field", key, names.sorted(RESULT_FIELDS)))
    end
  end
  local own_target = result.target and not rawequal(result.target, u.label)
  local own_indicator = result.indicator and not rawequal(result.indicator, u.score)
  return {
    weight = check_weight(self, result.weight, u),
    target = own_target and check_target(self, result.target, u) or u.label,
    loss = check_term(self, "weigh", result.loss),
    indicator = own_indicator and check_indicator(self, result.indicator, u) or nil,
  }
end

local rules = {}

---@param target hm.Tensor labels [B] or probabilities [B, K]
---@return hm.Tensor labels [B]
function rules.hard(target)
  return target:dim() == 2 and target:argmax(2) or target
end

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

---The log of a wrapped rule. Names that its wrapper lists in `curves` get the prefix "base.".
---@param log function
---@param curves? string[]
---@return function
local function base_log(log, curves)
  local renamed = {}
  for _, name in ipairs(curves or {}) do
    renamed[name] = "base." .. name
  end
  return function(rule, name, value)
    log(rule, renamed[name] or name, value)
  end
end

---@param part hm.Part
---@param task hm.Task
---@param log function
---@return hm.Rule
function rules.start(part, task, log)
  local class = options.merge(part.definition, Rule, { name = part.name, log = log, task = task })
  local base = part.base and rules.start(part.base, task, base_log(log, class.curves))
  local rule = setmetatable({ options = options.merge(part.options), base = base }, { __index = class })
  if rule.init then
    errors.call_hook(rule.init, rule, task)
  end
  return rule
end

return rules
