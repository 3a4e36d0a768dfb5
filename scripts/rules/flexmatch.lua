-- FlexMatch (Zhang et al., 2021) as USB runs it. A class's threshold falls with the number of samples
-- that it has won so far. It masks first, and updates afterwards.
local hm = require("halfmoon")
local Tally = require("halfmoon.train.tally")

---@class hm.FlexMatch: hm.Rule
local flexmatch = {
  name = "flexmatch",
  about = "lowers the threshold of classes that few confident samples have joined",
  options = { threshold = 0.95, threshold_warmup = true },
  limits = { threshold = { 0 } },
}

---@param task hm.Task
function flexmatch:init(task)
  self.tally = Tally.new(task.unlabelled, task.classes) -- each sample's latest confident class
  self.beta = hm.zeros(task.classes) -- the learning effect of each class
end

---@param u hm.Unlabelled
---@return hm.Tensor
function flexmatch:weigh(u)
  local o = self.options
  local threshold = o.threshold * (self.beta / (2 - self.beta)) -- [K]
  self:log("threshold", threshold)

  self.tally:record(u.index, u.label, u.score:ge(o.threshold))
  local sigma, unused = self.tally:counts()
  local most = sigma:max()
  local most_or_unused = most:maximum(unused)
  local beta = sigma / (o.threshold_warmup and most_or_unused or most)
  -- USB skips the update while every sample holds the same value.
  self.beta = beta:where(most_or_unused:lt(self.task.unlabelled), self.beta)

  return u.score:ge(threshold[u.label])
end

return hm.rule(flexmatch)
