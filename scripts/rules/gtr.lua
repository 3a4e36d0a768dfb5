-- GTR, sections 3.1 and 3.2, with confidence as the indicator (C.GTR). The pool is sorted into easy,
-- semi-hard and hard samples: easy ones are accepted, semi-hard ones get a second look, and hard
-- ones are dropped. docs/rules.md lists the departures from the printed formulas.
local clustering = require("halfmoon.engine.clustering")
local group_values = require("halfmoon.train.grouping")
local hm = require("halfmoon")

local EASY = 1 -- the last group is hard, those between are semi-hard, and 0 is not yet grouped
local UNSEEN = -1
local MOST_FITTED = 2 ^ 14 -- a larger pool is grouped from a random sample of this size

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
  self.score = hm.full({ task.unlabelled }, UNSEEN) -- each sample's latest indicator
  self.group = hm.zeros(task.unlabelled, "u8")
  self.promoted = hm.zeros(task.unlabelled, "u8")
end

---The indicator of a view's labels, from 0 to 1.
---@param view hm.Prediction
---@param _ hm.Tensor the labels or soft targets
---@return hm.Tensor
function gtr:indicate(view, _)
  return view.score
end

function gtr:pass_end()
  local o, pool = self.options, #self.score
  local rows = pool > MOST_FITTED and hm.randint(pool, { MOST_FITTED }) or hm.arange(pool)
  rows = rows[self.score[rows]:ne(UNSEEN)]
  local settings = { method = o.grouping, groups = o.groups, eps = o.eps, min_samples = o.min_samples }
  local grouping, groups = group_values(self.score[rows], settings)
  self.grouping = grouping -- nil if it collapsed: the base rule then decides until the next pass
  if grouping and groups then
    local mean = grouping.mean
    self.group:zero_():index_copy_(1, rows, groups:to("u8"))
    self.tau_beta, self.tau_gamma = TAU_BETA[o.semi_hard](mean[1], mean[2]), mean[#mean]
    self.shown = {
      share = hm.tensor(grouping.share),
      mean = hm.tensor(mean),
      boundary = hm.tensor(grouping.boundary),
    }
  end
end

function gtr:report()
  self:log("grouped", self.grouping and 1 or 0)
  if self.grouping then
    self:log("tau_beta", self.tau_beta)
    self:log("tau_gamma", self.tau_gamma)
    self:log("group_share", self.shown.share)
    self:log("group_mean", self.shown.mean)
    self:log("group_boundary", self.shown.boundary)
  end
end

---Sorts a batch into easy and semi-hard rows, and marks the hard ones to promote.
---@param index hm.Tensor [B]
---@param indicator hm.Tensor [B]
---@param recorded hm.Tensor [B], from each sample's visit before this one
---@return hm.Tensor easy a mask
---@return hm.Tensor semi_hard a mask
function gtr:sort(index, indicator, recorded)
  local placed = clustering.place(recorded:where(recorded:ne(UNSEEN), indicator), self.grouping.claims)
  local group, promoted = self.group[index], self.promoted[index]
  group = group:where(group, placed:to("u8"))
  self.group[index] = group
  local easy = group:eq(EASY):masked_fill(promoted, 0)
  local hard = group:eq(#self.grouping.mean):masked_fill(promoted, 0)
  self.promoted[index] = self.options.screen_hard and hard:logical_and(indicator:gt(self.tau_gamma)) or 0
  return easy, easy:eq(hard) -- neither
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
  local term = (self.options.train_rejected and losses or losses:weighted(accepted)):mean()
  decision.weight = decision.weight:index_copy(1, rows, accepted)
  decision.target = decision.target:index_copy(1, rows, target)
  decision.loss = self.options.consistency * term + (decision.loss or 0)
end

---@param u hm.Unlabelled
---@return hm.Decision
function gtr:weigh(u)
  local decision, recorded = self.base:decide(u), self.score[u.index]
  local indicator = self:indicate(u, decision.target)
  decision.indicator, self.score[u.index] = indicator, indicator
  self:report()
  local early = u.step <= self.options.warmup * self.task.steps
  if not self.grouping or (early and not self.options.prune_easy) then
    return decision
  end

  local easy, semi_hard = self:sort(u.index, indicator, recorded)
  decision.weight = early and easy:logical_and(indicator:gt(self.tau_beta)) or easy
  local rows = semi_hard:nonzero()
  if #rows > 0 then
    self:transport(u, rows, decision)
  end
  return decision
end

return hm.rule(gtr)
