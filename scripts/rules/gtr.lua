-- GTR with confidence as the indicator (C.GTR), sections 3.1 and 3.2. A mixture sorts the pool into
-- easy, semi-hard and hard samples: easy ones are accepted, semi-hard ones get a second look, and
-- hard ones are dropped. docs/methods.md lists the departures from the printed formulas.
local hm = require("halfmoon")

local EASY, SEMI_HARD, HARD = 1, 2, 3 -- 0 is a sample not yet grouped

---@class hm.Gtr: hm.Rule
local gtr = {
  name = "gtr",
  about = "groups samples by confidence and looks again at the semi-hard ones",
  wraps = true,
  options = {
    warmup = 0.1, -- the share of the run in which the base rule decides alone
    prune_easy = false, -- section 3.3: during that share, run GTR with the easy group cut at tau_beta
    consistency = 1, -- the weight of Eq. 4's second term
    train_rejected = false, -- true is that term as printed
  },
  limits = { warmup = { 0, 1 }, consistency = { 0 } },
}

---@param task hm.Task
function gtr:init(task)
  self.steps = task.steps
  self.score = hm.full({ task.unlabelled }, -1) -- each sample's latest indicator
  self.group = hm.zeros(task.unlabelled, "i32")
  self.promoted = hm.zeros(task.unlabelled, "u8")
end

---The likeliest component of each score.
---@param score hm.Tensor [n]
---@return hm.Tensor [n]
function gtr:classify(score)
  local m = self.mixture
  return (m.level - (score:unsqueeze(2) - m.mean):square() / m.spread):argmax(2)
end

function gtr:pass_end()
  local seen = self.score:ge(0)
  local fitted = hm.gaussian_mixture(self.score[seen], 3)
  local mean, level, spread = {}, {}, {}
  self.mixture = nil
  for i, c in ipairs(fitted) do
    if not (c.weight > 0) then
      return -- collapsed: the base rule decides until the next pass
    end
    mean[i], level[i], spread[i] = c.mean, math.log(c.weight) - math.log(c.variance) / 2, 2 * c.variance
  end
  self.mixture = { mean = hm.tensor(mean), level = hm.tensor(level), spread = hm.tensor(spread) }
  self.group = self:classify(self.score):where(seen, 0)
  self.tau_beta, self.tau_gamma = (mean[EASY] + mean[SEMI_HARD]) / 2, mean[HARD]
  if self.group:bincount(3):min():item() == 0 then
    self.mixture = nil
  end
  self:log("tau_beta", self.tau_beta)
  self:log("tau_gamma", self.tau_gamma)
end

---A second view of the semi-hard rows. The more confident view gives the label.
---@param u hm.Unlabelled
---@param rows hm.Tensor
---@param decision hm.Decision updated
function gtr:transport(u, rows, decision)
  local tta, score = u:view("tta", rows), u.score[rows]
  local label = tta.label:where(tta.score:gt(score), u.label[rows])
  local accepted = score:maximum(tta.score):gt(self.tau_beta)
  local losses = hm.cross_entropy(tta.logits, label)
  local term = (self.options.train_rejected and losses or losses:weighted(accepted)):mean()
  decision.weight = decision.weight:index_copy(1, rows, accepted)
  decision.target = u.label:index_copy(1, rows, label)
  decision.loss = self.options.consistency * term + (decision.loss or 0)
end

---@param u hm.Unlabelled
---@return hm.Decision
function gtr:weigh(u)
  local base = self.base:decide(u)
  local early = u.step <= self.options.warmup * self.steps
  self.score[u.index] = u.score
  if not self.mixture or (early and not self.options.prune_easy) then
    return base
  end

  local group = self.group[u.index]
  group = group:where(group, self:classify(u.score))
  self.group[u.index] = group
  group = group:masked_fill(self.promoted[u.index], SEMI_HARD)
  self.promoted[u.index] = group:eq(HARD):logical_and(u.score:gt(self.tau_gamma))

  local easy = early and group:eq(EASY):logical_and(u.score:gt(self.tau_beta)) or group:eq(EASY)
  local decision, rows = { weight = easy, target = u.label, loss = base.loss }, group:eq(SEMI_HARD):nonzero()
  if #rows > 0 then
    self:transport(u, rows, decision)
  end
  return decision
end

return hm.rule(gtr)
