-- GTR with SemiReward's reward as the indicator (R.GTR).
local gtr = require("halfmoon.rules.gtr")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local Rewarder = require("halfmoon.train.rewarder")

---@class hm.GtrReward: hm.Gtr
local gtr_reward = options.merge(gtr, {
  name = "gtr-reward",
  about = "gtr, with a learned reward in place of confidence",
  options = options.merge(gtr.options, Rewarder.options),
  limits = options.merge(gtr.limits, Rewarder.limits),
})

---@param task hm.Task
function gtr_reward:init(task)
  gtr.init(self, task)
  self.rewarder = Rewarder.new(task, self.options)
end

---@param view hm.Prediction
---@param target hm.Tensor
---@return hm.Tensor
function gtr_reward:indicate(view, target)
  return self.rewarder:score(view.features, target)
end

---@param u hm.Unlabelled
---@return hm.Decision
function gtr_reward:weigh(u)
  local decision = gtr.weigh(self, u)
  self.rewarder:learn(u, not self:is_early(u) and decision or nil, self.options)
  return decision
end

return hm.rule(gtr_reward)
