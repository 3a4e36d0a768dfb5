-- GTR, sections 3.1 and 3.2, with confidence as the indicator (C.GTR). The pool is sorted into easy,
-- semi-hard and hard samples: easy ones are accepted, semi-hard ones get a second look, and hard
-- ones are dropped. docs/rules.md lists the departures from the printed formulas.
local clustering = require("halfmoon.engine.clustering")
local group_values = require("halfmoon.train.grouping")
local hm = require("halfmoon")

local EASY = 1 -- the last group is hard, those between are semi-hard, and 0 is not yet grouped
local MOST_GROUPED = 2 ^ 14 -- a larger pool is grouped from a random sample of this size

---tau_beta from the top two means: section 4.3's tau_1, tau_2 and tau_3.
local TAU_BETA = {
  arithmetic = function(easy, semi_hard)
    return (easy + semi_hard) / 2
  end,
  geometric = function(easy, semi_hard)
    return math.sqrt(easy * semi_hard)
  end,
  within = function(_, semi_hard)
    return semi_hard
  end,
}

---@class hm.Gtr: hm.Rule
---@field grouping? hm.Grouping
local gtr = {
  name = "gtr",
  about = "groups samples by confidence and looks again at the semi-hard ones",
  wraps = true,
  curves = { "grouped", "tau_beta", "tau_gamma", "group_share", "group_mean", "group_boundary" },
  options = {
    warmup = 0.1, -- the share of the run in which the base rule decides alone
    grouping = "gmm",
    groups = 3,
    eps = 0.01, -- DBSCAN's
    min_samples = 5, -- DBSCAN's
    semi_hard = "arithmetic",
    screen_hard = true, -- hard samples above tau_gamma are semi-hard on their next visit
    prune_easy = false, -- section 3.3: during the warm-up, run GTR with the easy group cut at tau_beta
    consistency = 1, -- the weight of Eq. 4's second term
    train_rejected = false, -- true is that term as printed
  },
  limits = {
    warmup = { 0, 1 },
    grouping = clustering.LIMITS.method,
    groups = { 2, 5, whole = true },
    eps = clustering.LIMITS.eps,
    min_samples = clustering.LIMITS.min_samples,
    semi_hard = { "arithmetic", "geometric", "within" },
    consistency = { 0 },
  },
}

---@param task hm.Task
function gtr:init(task)
  self.score = hm.full({ task.unlabelled }, -1) -- each sample's latest indicator, once it has one
  self.group = hm.zeros(task.unlabelled, "i32")
  self.promoted = hm.zeros(task.unlabelled, "u8")
end

---The indicator of a view's labels, from 0 to 1.
---@param view hm.Prediction
---@param _ hm.Tensor the labels or soft targets
---@return hm.Tensor
function gtr:indicate(view, _)
  return view.score
end

---The samples to group: those seen so far, or some of them. Nil stands for the whole pool.
---@return hm.Tensor?
function gtr:rows_to_group()
  local pool = #self.score
  if pool > MOST_GROUPED then
    local rows = hm.randint(pool, { MOST_GROUPED })
    return rows[self.score[rows]:ge(0)]
  end
  local seen = not self.all_grouped and self.score:ge(0):nonzero()
  return seen and #seen < pool and seen or nil
end

function gtr:pass_end()
  local o, rows = self.options, self:rows_to_group()
  local settings = { method = o.grouping, groups = o.groups, eps = o.eps, min_samples = o.min_samples }
  local grouping, groups = group_values(rows and self.score[rows] or self.score, settings)
  self.grouping = grouping -- nil if it collapsed: the base rule then decides until the next pass
  self:log("grouped", grouping and 1 or 0)
  if grouping and groups then
    local mean = grouping.mean
    self.group = rows and self.group:zero_():index_copy_(1, rows, groups) or groups
    self.all_grouped = not rows
    self.tau_beta, self.tau_gamma = TAU_BETA[o.semi_hard](mean[1], mean[2]), mean[#mean]
    self:log("tau_beta", self.tau_beta)
    self:log("tau_gamma", self.tau_gamma)
    self:log("group_share", hm.tensor(grouping.share))
    self:log("group_mean", hm.tensor(mean))
    self:log("group_boundary", hm.tensor(grouping.boundary))
  end
end

---Sorts a batch into easy and semi-hard rows, and marks the hard ones to promote.
---@param index hm.Tensor [B]
---@param indicator hm.Tensor [B]
---@return hm.Tensor easy a mask
---@return hm.Tensor semi_hard a mask
function gtr:sort(index, indicator)
  local group = self.group[index]
  if not self.all_grouped then -- the others are placed by their recorded indicator, or their first
    local recorded = self.score[index]
    local placed = clustering.place(recorded:where(recorded:ge(0), indicator), self.grouping.claims)
    group = group:where(group, placed)
    self.group[index] = group
  end
  group = group:masked_fill(self.promoted[index], 0) -- neither easy nor hard
  local easy, hard = group:eq(EASY), group:eq(#self.grouping.mean)
  self.promoted[index] = self.options.screen_hard and indicator:gt(self.tau_gamma):where(hard, 0) or 0
  return easy, easy:eq(hard)
end

---A second view of the semi-hard rows. The view with the higher indicator gives the label.
---@param u hm.Unlabelled
---@param rows hm.Tensor
---@param decision hm.Decision updated
function gtr:transport(u, rows, decision)
  local tta, target = u:view("tta", rows), decision.target[rows]
  local first, second = decision.indicator[rows], self:indicate(tta, tta.label)
  local better, accepted = second:gt(first), first:maximum(second):gt(self.tau_beta)
  target = target:dim() == 1 and tta.label:where(better, target)
    or hm.one_hot(tta.label, self.task.classes):where(better:unsqueeze(2), target)
  local losses = hm.cross_entropy(tta.logits, target)
  local total = (self.options.train_rejected and losses or losses * accepted):sum()
  local term = total * (self.options.consistency / #rows)
  decision.weight = decision.weight:index_copy(1, rows, accepted)
  decision.target = decision.target:index_copy(1, rows, target)
  decision.loss = decision.loss and term + decision.loss or term
end

---@param u hm.Unlabelled
---@return boolean
function gtr:is_early(u)
  return u.step <= self.options.warmup * self.task.steps
end

---@param u hm.Unlabelled
---@return hm.Decision
function gtr:weigh(u)
  local decision, early = self.base:decide(u), self:is_early(u)
  local indicator = self:indicate(u, decision.target)
  decision.indicator = indicator
  if self.grouping and (self.options.prune_easy or not early) then
    local easy, semi_hard = self:sort(u.index, indicator)
    decision.weight = early and easy:logical_and(indicator:gt(self.tau_beta)) or easy
    local rows = semi_hard:nonzero()
    if #rows > 0 then
      self:transport(u, rows, decision)
    end
  end
  self.score[u.index] = indicator
  return decision
end

return hm.rule(gtr)
