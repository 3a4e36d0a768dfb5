-- SemiReward (Li et al., 2024), after its paper. A small network learns to score pseudo-labels, and
-- after the warm-up those at or above the batch's mean reward are accepted.
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local Rewarder = require("halfmoon.train.rewarder")

---@class hm.SemiReward: hm.Rule
local semireward = {
  name = "semireward",
  about = "keeps the pseudo-labels that a learned rewarder scores above the mean",
  wraps = true,
  curves = { "reward" },
  options = options.merge(Rewarder.options, {
    warmup = 0.1, -- the share of the run in which the base rule decides alone
    keep_base = false, -- true multiplies by the base rule's weight, as the released code does
  }),
  limits = options.merge(Rewarder.limits, { warmup = { 0, 1 } }),
}

---@param task hm.Task
function semireward:init(task)
  self.rewarder = Rewarder.new(task, self.options)
end

---@param u hm.Unlabelled
---@return hm.Decision
function semireward:weigh(u)
  local o, decision = self.options, self.base:decide(u)
  local reward = self.rewarder:score(u.features, decision.target)
  local mean, early = reward:mean(), u.step <= o.warmup * self.task.steps
  self:log("reward", mean)
  decision.indicator = reward
  if not early then
    local accepted = reward:ge(mean:minimum(reward:max())) -- rounding may put the mean above them all
    decision.weight = o.keep_base and decision.weight * accepted or accepted
  end
  self.rewarder:learn(u, not early and decision or nil, o)
  return decision
end

return hm.rule(semireward)
