-- One rule, run over recorded predictions.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local joining = require("halfmoon.engine.tensor.shape")
local make_task = require("halfmoon.train.task")
local Monitor = require("halfmoon.train.monitor")
local names = require("halfmoon.engine.names")
local random = require("halfmoon.engine.random")
local rules = require("halfmoon.train.rule")
local unlabelled = require("halfmoon.train.unlabelled")

---@class hm.Replay
---@field rule hm.Rule
---@field about { facts: hm.Facts, seed: integer }
---@field whole hm.Monitor
---@field period hm.Monitor
---@field periods integer
---@field history table[]
---@field step integer
---@field pending { index: hm.Tensor[], target: hm.Tensor[], weight: hm.Tensor[] } not yet counted
local Replay = {}
Replay.__index = Replay

local COUNTED_AT_ONCE = 64 -- steps

---@param name string
---@param what string
local function refuse(name, what)
  errors.raise("the rule '%s' needs the model (%s), so it cannot be replayed; use `compare`", name, what)
end

---A part's steps. Each has the fields of `u` and of `u.labelled`, one slice a step.
---@param part table<string, hm.Tensor>
---@return table
function Replay.batches(part)
  local function fields(logits, label, index)
    local probs = logits:softmax(3)
    local score, likeliest = probs:max(3)
    return { logits = logits, probs = probs, score = score, label = label or likeliest, index = index }
  end
  return {
    steps = part.step:tolist(),
    pool = fields(part.logits, nil, part.index),
    labelled = fields(part.labelled_logits, part.labelled_label),
  }
end

---Fields are copied when they are first read, since the next rule gets the same record.
---@param name string the rule's
---@param fields table<string, hm.Tensor>
---@param at integer
---@param known table
---@return hm.Unlabelled
local function slice(name, fields, at, known)
  return setmetatable(known, {
    __index = function(u, key)
      if key == "features" or key == "view" then
        refuse(name, "u." .. key)
      elseif not fields[key] then
        errors.raise("%s", names.unknown("field of u", key, unlabelled.FIELDS))
      end
      u[key] = fields[key]:select(1, at):clone()
      return u[key]
    end,
  })
end

---@param part hm.Part
---@param about { facts: hm.Facts, train: table, seed: integer }
---@param truth hm.Tensor
---@param periods integer
---@return hm.Replay
function Replay.new(part, about, truth, periods)
  local self = { about = about, periods = periods, history = {}, step = 0 }
  self.whole, self.period = Monitor.new(truth, about.facts.classes), Monitor.new(truth, about.facts.classes)
  self.pending = { index = {}, target = {}, weight = {} }
  local task = make_task(about.facts, about.train, function()
    refuse(part.name, "task:head")
  end)
  self.rule = random.with(about.seed, "method", 0, rules.start, part, task, function(_, name, value)
    self.period:log(name, value)
  end)
  return setmetatable(self, Replay)
end

---Coverage, precision, each class's share of the accepted weight, and the entropy of those shares as a
---percentage of the largest possible.
---@param monitor hm.Monitor
---@return table
local function figures(monitor)
  local quality, shares, entropy = monitor:quality("replayed"), {}, 0
  for class, own in ipairs(quality.classes) do
    local weight = quality.coverage > 0 and own.share * (own.coverage or 0) / quality.coverage / 100 or 0
    shares[class], entropy = 100 * weight, entropy - (weight > 0 and weight * math.log(weight) or 0)
  end
  local balance = quality.coverage > 0 and 100 * entropy / math.log(#shares) or nil
  return { coverage = quality.coverage, precision = quality.precision, balance = balance, shares = shares }
end

---@private
function Replay:count()
  local pending = self.pending
  if pending.index[1] then
    local decision = { target = joining.cat(pending.target), weight = joining.cat(pending.weight) }
    local index = joining.cat(pending.index)
    self.whole:track("replayed", index, decision)
    self.period:track("replayed", index, decision)
    self.pending = { index = {}, target = {}, weight = {} }
  end
end

---@private
function Replay:end_period()
  self:count()
  if self.period:read().replayed then
    local entry = figures(self.period)
    entry.step, entry.logs = self.step, select(2, self.period:read())
    self.history[#self.history + 1] = entry
    self.period:reset()
  end
end

---@private
---@param batches table
---@param at integer
function Replay:weigh(batches, at)
  local name, step, facts, pending = self.rule.name, batches.steps[at], self.about.facts, self.pending
  local u = slice(name, batches.pool, at, { step = step, labelled = slice(name, batches.labelled, at, {}) })
  local decision, place = self.rule:decide(u), #pending.index + 1
  pending.index[place], pending.weight[place] = u.index, constructors.tensor(decision.weight)
  pending.target[place] = decision.target:dim() == 2 and decision.target:argmax(2) or decision.target
  if step % facts.pass == 0 then
    rules.end_pass(self.rule)
  end
end

---@param batches table
function Replay:feed(batches)
  local length = self.about.facts.steps / self.periods
  for at, step in ipairs(batches.steps) do
    if math.ceil(step / length - 1e-9) > math.ceil(self.step / length - 1e-9) then
      self:end_period()
    elseif #self.pending.index >= COUNTED_AT_ONCE then
      self:count()
    end
    self.step = step
    random.with(self.about.seed, "step", step, handles.step, self.weigh, self, batches, at)
  end
end

---@return table
function Replay:result()
  self:end_period()
  local result = figures(self.whole)
  result.history = self.history
  return result
end

return Replay
