-- Sums between evaluations: the quality of pseudo-labels, and logged values. This is the only
-- reader of the pool's hidden labels.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local joining = require("halfmoon.engine.tensor.shape")

---@class hm.Quality percentages
---@field coverage number the mean weight
---@field precision? number the weighted share of right labels, where the truth is known

---@class hm.Monitor
---@field sums { labels: table, logs: table } part of the run's state
---@field private truth hm.Tensor
---@field private is_muted? boolean
local Monitor = {}
Monitor.__index = Monitor

---@param truth hm.Tensor the pool's labels, 0 where unknown
---@return hm.Monitor
function Monitor.new(truth)
  return setmetatable({ truth = truth, sums = { labels = {}, logs = {} } }, Monitor)
end

local function accumulate(sums, name, value, count)
  local entry = sums[name]
  sums[name] =
    { total = entry and entry.total + value or value, count = (entry and entry.count or 0) + count }
end

---@param name string
---@param index hm.Tensor
---@param decision hm.Decision
function Monitor:track(name, index, decision)
  local truth, target = self.truth:index_select(1, index), decision.target
  local label = target:dim() == 2 and target:argmax(2) or target
  local chosen = label:bool()
  -- Three sums of weights: over rows with a label, those whose truth is known, and the right ones.
  local rows = joining.stack({ chosen, truth:bool(), label:eq(truth) })
  accumulate(
    self.sums.labels,
    name,
    (rows * (decision.weight:detach() * chosen)):sum(2):detach(),
    index:size(1)
  )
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

---The figures since the sums were last reset.
---@return table<string, hm.Quality> qualities
---@return table<string, number|number[]> logs the mean of each
function Monitor:read()
  local qualities, logs = {}, {}
  for name, entry in pairs(self.sums.labels) do
    local kept, known, right = unpack(entry.total:tolist())
    qualities[name] =
      { coverage = 100 * kept / entry.count, precision = known > 0 and 100 * right / known or nil }
  end
  for name, entry in pairs(self.sums.logs) do
    local mean = entry.total / entry.count
    logs[name] = type(mean) == "number" and mean or mean:tolist()
  end
  return qualities, logs
end

function Monitor:reset()
  self.sums.labels, self.sums.logs = {}, {}
end

return Monitor
