-- What is kept of a run's pseudo-labels and logged values. This is the only reader of the pool's
-- hidden labels. A step's cost depends on the batch, never on the pool.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local joining = require("halfmoon.engine.tensor.shape")

local SAMPLE_ROWS, SAMPLE_BATCHES, MOST_SAMPLES = 2048, 32, 8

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

---@private
---@param index hm.Tensor
---@param label hm.Tensor
---@param weight hm.Tensor
---@param guess hm.Guess
function Monitor:remember(index, label, weight, guess)
  local sums, pool = self.sums, #self.truth
  sums.latest, sums.recent = sums.latest or {}, sums.recent or { batches = {} }
  local columns = { label = label, weight = weight, score = guess.u.score:float() }
  -- A rule that gives an indicator on some steps judges by the confidence on the others.
  local indicator = guess.indicator or sums.latest.indicator and columns.score
  columns.indicator = indicator and indicator:detach():float()
  for name, values in pairs(columns) do
    sums.latest[name] = sums.latest[name]
      or constructors.full({ pool }, name == "indicator" and 0 / 0 or 0, values.dtype)
    sums.latest[name]:index_copy_(1, index, values)
  end
  local batches = sums.recent.batches
  batches[#batches + 1], sums.recent.step = index, guess.u.step
  if #batches > math.max(1, math.min(math.min(pool, SAMPLE_ROWS) / #index, SAMPLE_BATCHES)) then
    table.remove(batches, 1)
  end
end

---@param name string
---@param index hm.Tensor
---@param decision hm.Decision
function Monitor:track(name, index, decision)
  local truth, target = self.truth:index_select(1, index), decision.target
  local label = target:dim() == 2 and target:argmax(2) or target:int()
  local weight = decision.weight:detach():float()
  -- For each label from 0: its rows, their weight, that of those with a truth, that of the right ones.
  local rows =
    joining.stack({ constructors.ones(#index), weight, weight * truth:bool(), weight * label:eq(truth) }, 2)
  accumulate(
    self.sums.labels,
    name,
    constructors.zeros(self.classes + 1, 4):index_add_(1, label + 1, rows),
    #index
  )
  if name == "rule" then
    self:remember(index, label, weight, decision --[[@as hm.Guess]])
  end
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
  return quality_of(self.sums.labels[name])
end

---Nil until the rule has judged a batch.
---@return hm.IndicatorSample?
function Monitor:sample()
  local latest, recent = self.sums.latest, self.sums.recent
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
