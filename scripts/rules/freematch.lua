-- FreeMatch (Wang et al., 2023) as USB runs it. It updates first, and masks afterwards.
local hm = require("halfmoon")

---@class hm.FreeMatch: hm.Rule
local freematch = {
  name = "freematch",
  about = "thresholds that follow the model's own confidence, and a fairness loss",
  options = { momentum = "auto", fairness = 0.01, quantile = false, clip = false },
  limits = { fairness = { 0 } },
}

---@param task hm.Task
function freematch:init(task)
  self.tau = hm.tensor(1 / task.classes) -- the global threshold
  self.p = hm.full({ task.classes }, 1 / task.classes) -- the mean prediction
  self.h = self.p:clone() -- the histogram of pseudo-labels
end

---Self-adaptive thresholding.
---@param u hm.Unlabelled
function freematch:weigh(u)
  local o, rate = self.options, 1 - self.task:momentum(0.999, self.options.momentum)
  self.tau = self.tau:lerp(o.quantile and u.score:quantile(0.8) or u.score:mean(), rate)
  self.tau = o.clip and self.tau:clamp(0, 0.95) or self.tau
  self.p = self.p:lerp(u.probs:mean(1), rate)
  self.h = self.h:lerp(hm.zeros_like(self.h):index_add_(1, u.label, 1) / #u.label, rate)
  local threshold = self.tau * (self.p / self.p:max()) -- [K]
  self:log("threshold", threshold)
  return u.score:ge(threshold[u.label])
end

---SumNorm(p / h), with 1 / 0 read as 0.
local function balanced(p, h)
  local ratio = p / h:where(h:gt(1e-30), math.huge)
  local total = ratio:sum()
  return ratio / total:where(total, 1)
end

---Self-adaptive fairness, over the rows that are kept; 0 if there are none.
function freematch:loss(_, out)
  local probs, kept = out.logits:softmax(2), out.weight:detach()
  local p_bar = (probs * kept:unsqueeze(2)):sum(1)
  local h_bar = hm.zeros_like(self.h):index_add_(1, probs:argmax(2), kept)
  local term = (balanced(self.p, self.h) * (balanced(p_bar, h_bar) + 1e-12):log()):sum()
  return term * (self.options.fairness * kept:any())
end

return hm.rule(freematch)
