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
---@field momentum fun(self: hm.Task, published: number, chosen?: number|string): number

local UNIT = { 0, 1 }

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

  ---`published`, lowered so that a running average looks back over at most `ema_horizon` of the run.
  ---A `chosen` value other than "auto" is used as it is.
  function methods.momentum(_, published, chosen)
    if chosen and chosen ~= "auto" then
      return options.convert("momentum", chosen, 0, UNIT)
    end
    return math.min(
      options.convert("momentum", published, 0, UNIT),
      1 - 1 / math.max(train.ema_horizon * facts.steps, 1)
    )
  end

  return setmetatable(
    options.merge(facts, { prior = constructors.tensor(facts.prior) }),
    { __index = methods }
  )
end
