-- `task`: what the `init` of a rule or method is told.
local constructors = require("halfmoon.engine.constructors")
local options = require("halfmoon.util.options")

---Plain data, which a record of predictions keeps too.
---@class hm.Facts
---@field classes integer
---@field labelled integer
---@field unlabelled integer
---@field steps integer
---@field epoch integer steps in an epoch
---@field pass integer steps between calls of `pass_end`
---@field features integer
---@field prior number[]

---@class hm.Task: hm.Facts
---@field prior hm.Tensor [K], from the labelled rows
---@field head fun(self: hm.Task, module: hm.Module): hm.Module

---@param facts hm.Facts
---@param train table<string, any> the trainer's options
---@param join fun(module: hm.Module) adds a module to the main optimiser
---@return hm.Task
return function(facts, train, join)
  local methods = {}

  function methods.head(_, module)
    join(module)
    return module
  end

  ---`momentum`, lowered so that a running average looks back over at most `ema_horizon` of the run.
  function methods.momentum(_, momentum)
    return math.min(momentum, 1 - 1 / math.max(train.ema_horizon * facts.steps, 1))
  end

  return setmetatable(
    options.merge(facts, { prior = constructors.tensor(facts.prior) }),
    { __index = methods }
  )
end
