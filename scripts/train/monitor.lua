-- What is kept of a run's pseudo-labels and logged values. This is the only reader of the pool's
-- hidden labels. A step's cost depends on the batch, never on the pool.
local constructors = require("halfmoon.engine.constructors")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local joining = require("halfmoon.engine.tensor.shape")

local SAMPLE_ROWS, SAMPLE_BATCHES, MOST_SAMPLES = 2048, 32, 8
local MOST_WAITING = 16 -- on a GPU, decisions are counted together to save launches

---@class hm.Quality percentages
---@field coverage number the mean weight
---@field precision? number the weighted share of right labels, where the truth is known
---@field classes? { share: number, coverage: number?, precision: number? }[] by pseudo-label

---The rule's latest decision on each sample of the pool. Label 0 is a sample not yet judged.
---@class hm.Latest
---@field label hm.Tensor
---@field score hm.Tensor
---@field weight hm.Tensor
---@field indicator? hm.Tensor

---What the rule judged by, on the last few batches before `step`.
---@class hm.IndicatorSample
---@field step integer
---@field is_confidence boolean
---@field value hm.Tensor [n]
---@field outcome hm.Tensor [n]: 1 if the pseudo-label was right, -1 if wrong, 0 if that is unknown

---@class hm.Sums
---@field labels table<string, table> since the last evaluation, as are `logs`
---@field logs table<string, table>
---@field waiting? table<string, table[]> decisions that are not yet in `labels` or `latest`
---@field latest? hm.Latest
---@field recent? { step: integer, batches: hm.Tensor[] }
---@field past? { seen: integer, stride: integer, samples: hm.IndicatorSample[] }

---@class hm.Monitor
---@field sums hm.Sums part of the run's state
---@field truth hm.Tensor for reports alone
---@field private classes integer
---@field private is_muted? boolean
local Monitor = {}
Monitor.__index = Monitor

---@param truth hm.Tensor the pool's labels: 0 where unknown, classes + 1 for none of the classes
---@param classes integer
---@return hm.Monitor
function Monitor.new(truth, classes)
  return setmetatable({ truth = truth, classes = classes, sums = { labels = {}, logs = {} } }, Monitor)
end

---A value of another shape starts the sum again.
local function accumulate(sums, name, value, count)
  local shape, entry = type(value) == "number" and "[]" or value:shape_text(), sums[name]
  if entry and entry.shape == shape then
    value, count = entry.total + value, entry.count + count
  end
  sums[name] = { total = value, count = count, shape = shape }
end

---One field of the decisions that have it, and their places in the pool.
---@param decisions table[]
---@param field string
---@return hm.Tensor? values
---@return hm.Tensor? index
local function joined(decisions, field)
  local values, places = {}, {}
  for _, decision in ipairs(decisions) do
    values[#values + 1], places[#places + 1] = decision[field], decision[field] and decision.index
  end
  if values[2] then
    return joining.cat(values), joining.cat(places)
  end
  return values[1], places[1]
end

---@private
---@param name string
---@param decisions table[]
function Monitor:count(name, decisions)
  local weight, label, index = joined(decisions, "weight"), joined(decisions, "label")
  ---@cast label hm.Tensor
  ---@cast index hm.Tensor
  local truth, latest = self.truth:index_select(1, index), self.sums.latest
  -- For each label from 0: its rows, their weight, that of those with a truth, that of the right ones.
  local ones = constructors.ones_like(weight --[[@as hm.Tensor]])
  local rows = joining.stack({ ones, weight, weight * truth:bool(), weight * label:eq(truth) }, 2)
  local totals = create.zeros({ self.classes + 1, 4 }, "f32", truth.device)
  accumulate(self.sums.labels, name, totals:index_add_(1, label + 1, rows), #index)
  for field, column in pairs(name == "rule" and latest or {}) do
    local values, places = joined(decisions, field)
    if values then
      column:index_copy_(1, places, values)
    end
  end
end

---Counts the decisions that are waiting.
---@private
function Monitor:catch_up()
  local waiting = self.sums.waiting or {}
  self.sums.waiting = nil
  for name, decisions in pairs(waiting) do
    self:count(name, decisions)
  end
end

---Adds what is kept of the rule's own decisions.
---@private
---@param kept table
---@param guess hm.Guess
function Monitor:remember(kept, guess)
  local sums, pool = self.sums, #self.truth
  sums.latest = sums.latest
    or {
      label = constructors.zeros(pool, "i32"),
      weight = constructors.zeros(pool),
      score = constructors.zeros(pool),
    }
  sums.latest.indicator = sums.latest.indicator or guess.indicator and constructors.full({ pool }, 0 / 0)
  kept.score = guess.u.score:float():detach()
  -- A rule that gives an indicator on some steps judges by the confidence on the others.
  kept.indicator = guess.indicator and constructors.tensor(guess.indicator, "f32")
    or sums.latest.indicator and kept.score
  sums.recent = sums.recent or { batches = {} }
  local batches = sums.recent.batches
  batches[#batches + 1], sums.recent.step = kept.index, guess.u.step
  if #batches > math.max(1, math.min(math.min(pool, SAMPLE_ROWS) / #kept.index, SAMPLE_BATCHES)) then
    table.remove(batches, 1)
  end
end

---@param name string
---@param index hm.Tensor
---@param decision hm.Decision
function Monitor:track(name, index, decision)
  local target, sums = decision.target, self.sums
  local kept = { -- copies, since a rule may write to its tensors again
    index = index,
    label = target:dim() == 2 and target:argmax(2):detach() or constructors.tensor(target, "i32"),
    weight = constructors.tensor(decision.weight, "f32"),
  }
  if name == "rule" then
    self:remember(kept, decision --[[@as hm.Guess]])
  end
  sums.waiting = sums.waiting or {}
  sums.waiting[name] = sums.waiting[name] or {}
  table.insert(sums.waiting[name], kept)
  if index.device == "cpu" or #sums.waiting[name] == MOST_WAITING then
    self:catch_up()
  end
end

---Nil until the rule has judged a batch.
---@return hm.Latest?
function Monitor:latest()
  self:catch_up()
  return self.sums.latest
end

---@param name string
---@param value hm.Tensor|number
function Monitor:log(name, value)
  if type(name) ~= "string" or not (type(value) == "number" or handles.is_tensor(value)) then
    errors.raise("log: takes a name and a number or tensor, got %s and %s", type(name), type(value))
  elseif not self.is_muted then
    accumulate(
      self.sums.logs,
      name,
      type(value) == "number" and value or constructors.tensor(value, "f32"),
      1
    )
  end
end

---Calls `body`, ignoring what it logs.
---@param body function
function Monitor:muted(body)
  self.is_muted = true
  errors.finally(function()
    self.is_muted = false
  end, nil, body)
end

---@return number?
local function percent(part, whole)
  return whole > 0 and 100 * part / whole or nil
end

---@return hm.Quality
local function quality_of(entry)
  local by_label, classes, all_kept, all_known, all_right = entry.total:tolist(), {}, 0, 0, 0
  for class = 1, #by_label - 1 do
    local rows, kept, known, right = unpack(by_label[class + 1])
    classes[class] = {
      share = percent(rows, entry.count),
      coverage = percent(kept, rows),
      precision = percent(right, known),
    }
    all_kept, all_known, all_right = all_kept + kept, all_known + known, all_right + right
  end
  return {
    coverage = 100 * all_kept / entry.count,
    precision = percent(all_right, all_known),
    classes = classes,
  }
end

---The figures since the sums were last reset. Only the rule's are given by class.
---@return table<string, hm.Quality> qualities
---@return table<string, number|number[]> logs the mean of each
function Monitor:read()
  self:catch_up()
  local qualities, logs = {}, {}
  for name, entry in pairs(self.sums.labels) do
    qualities[name] = quality_of(entry)
    qualities[name].classes = name == "rule" and qualities[name].classes or nil
  end
  for name, entry in pairs(self.sums.logs) do
    local mean = entry.total / entry.count
    logs[name] = type(mean) == "number" and mean or mean:tolist()
  end
  return qualities, logs
end

---The figures of the labels tracked under one name, by class too.
---@param name string
---@return hm.Quality
function Monitor:quality(name)
  self:catch_up()
  return quality_of(self.sums.labels[name])
end

---Nil until the rule has judged a batch.
---@return hm.IndicatorSample?
function Monitor:sample()
  local latest, recent = self:latest(), self.sums.recent
  if not (latest and recent) then
    return nil
  end
  local index = joining.cat(recent.batches)
  index = index:narrow(1, 1, math.min(#index, SAMPLE_ROWS))
  local label, truth = latest.label[index], self.truth[index]
  local value = (latest.indicator or latest.score)[index]:detach()
  return {
    step = recent.step,
    is_confidence = value:equal(latest.score[index]),
    value = value,
    outcome = ((label:eq(truth) * 2 - 1) * label:bool() * truth:bool()):int():detach(),
  }
end

---Samples from through the run, ending with the present one.
---@return hm.IndicatorSample[]
function Monitor:samples()
  local samples, present = {}, self:sample()
  for _, sample in ipairs(self.sums.past and self.sums.past.samples or {}) do
    samples[#samples + 1] = present and sample.step < present.step and sample or nil
  end
  samples[#samples + 1] = present
  return samples
end

---Starts the sums again, at an evaluation. Samples of evenly spaced evaluations are kept.
function Monitor:reset()
  self:catch_up()
  local sums = self.sums
  local past = sums.past or { seen = 0, stride = 1, samples = {} }
  sums.labels, sums.logs, sums.past = {}, {}, past
  if sums.latest and past.seen % past.stride == 0 then
    past.samples[#past.samples + 1] = self:sample()
  end
  past.seen = past.seen + (sums.latest and 1 or 0)
  if #past.samples > MOST_SAMPLES then
    local halved = {}
    for i = 1, #past.samples, 2 do
      halved[#halved + 1] = past.samples[i]
    end
    past.samples, past.stride = halved, 2 * past.stride
  end
end

return Monitor
