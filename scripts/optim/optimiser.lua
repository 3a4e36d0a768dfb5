-- What all optimisers share: the schedule, clipping, and the running average of the weights.
local C = require("halfmoon.engine.library")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local module = require("halfmoon.nn.module")
local names = require("halfmoon.engine.names")
local ops = require("halfmoon.engine.ops")
local options = require("halfmoon.util.options")
local schedules = require("halfmoon.optim.schedules")
local settings = require("halfmoon.engine.settings")

local DEFAULTS = {
  lr = 1e-3,
  weight_decay = 0,
  clip = 0, -- the largest norm of the whole gradient; 0 for no limit
  ema = 0, -- the momentum of the weights' running average; 0 for none
  schedule = "constant",
  steps = 0, -- the schedule's length
  warmup = 0, -- steps over which the rate first rises
}
local LIMITS = {
  lr = { 0 },
  weight_decay = { 0 },
  clip = { 0 },
  ema = { 0, 1 },
  schedule = names.sorted(schedules),
  steps = { 0, whole = true },
  warmup = { 0 },
}

---@class hm.Optimiser
---@field options table<string, any> may be changed between steps
---@field steps_taken integer
---@field parameters hm.Tensor[]
---@field averages hm.Tensor[] beside the parameters, when `ema` is set
---@field rates? number[] beside the first parameters: each one's share of the rate
---@field slots table[] the algorithm's state for each parameter
---@field update fun(self: hm.Optimiser, slot: table, weight: hm.Tensor, ...)
local Optimiser = {}

---Adds parameters that it does not have yet.
---@param parameters hm.Module|hm.Tensor[]
function Optimiser:add(parameters)
  local list = module.is_module(parameters) and parameters:parameters() or parameters
  if type(list) ~= "table" or (#list == 0 and next(list) ~= nil) then
    errors.raise("an optimiser takes a module or a list of tensors")
  end
  local known = {}
  for _, parameter in ipairs(self.parameters) do
    known[parameter] = true
  end
  for i, parameter in ipairs(list) do
    if not (handles.is_tensor(parameter) and parameter.requires_grad) then
      errors.raise("parameter %d does not require a gradient; call :requires_grad_() on it", i)
    elseif C.hm_tensor_has_history(handles.pointer(parameter)) then
      errors.raise("parameter %d is computed from others, so it gets no gradient; use hm.nn.Parameter", i)
    elseif not known[parameter] then
      local at = #self.parameters + 1
      known[parameter], self.parameters[at], self.slots[at] = true, parameter, {}
      self.averages[at] = self.options.ema > 0 and constructors.tensor(parameter) or nil
    end
  end
end

function Optimiser:zero_grad()
  for _, parameter in ipairs(self.parameters) do
    parameter.grad = nil
  end
end

---The learning rate of the next step.
---@return number
function Optimiser:rate()
  local o, taken = self.options, self.steps_taken
  if taken < o.warmup then
    return o.lr * math.min((taken + 1) / o.warmup, 1)
  end
  return o.lr * schedules[o.schedule](math.min((taken - o.warmup) / math.max(o.steps - o.warmup, 1), 1))
end

---min(1, clip / the gradient's norm), without leaving the device.
---@param self hm.Optimiser
---@return hm.Tensor
local function clip_scale(self)
  local squares = constructors.zeros({})
  for _, parameter in ipairs(self.parameters) do
    local grad = parameter.grad
    squares = grad and ops.add_squares_(squares, grad) or squares
  end
  return ops.div(self.options.clip, squares:sqrt() + 1e-6):clamp(nil, 1)
end

---@param self hm.Optimiser
local function update_all(self)
  local scale = self.options.clip > 0 and clip_scale(self) or nil
  local lr, average_rate, rates = self:rate(), 1 - self.options.ema, self.rates or {}
  for i, weight in ipairs(self.parameters) do
    local grad, average = weight.grad, self.averages[i]
    if grad then
      self:update(self.slots[i], weight, grad, scale, average, lr * (rates[i] or 1), average_rate)
    elseif average and next(self.slots[i]) then -- until its first update a weight is its average
      average:lerp_(weight, average_rate)
    end
  end
  self.steps_taken = self.steps_taken + 1
end

---Updates every parameter that has a gradient.
function Optimiser:step()
  settings.no_grad(handles.module_call, update_all, self)
end

---Defines an algorithm, and returns the function that makes an optimiser of it.
---@param algorithm { options: table, limits: table<string, hm.Limit>, update: function }
---@return fun(parameters: hm.Module|hm.Tensor[], options?: table): hm.Optimiser
return function(algorithm)
  local metatable = { __index = setmetatable({ update = algorithm.update }, { __index = Optimiser }) }
  local defaults, limits = options.merge(DEFAULTS, algorithm.options), options.merge(LIMITS, algorithm.limits)
  return function(parameters, given)
    local resolved = options.resolve(defaults, given, limits)
    if resolved.schedule ~= "constant" and resolved.steps == 0 then
      errors.raise("the schedule '%s' needs the option 'steps'", resolved.schedule)
    end
    local self = { options = resolved, steps_taken = 0, parameters = {}, averages = {}, slots = {} }
    setmetatable(self, metatable):add(parameters)
    return self
  end
end
