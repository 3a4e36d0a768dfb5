-- Choosing a model on validation data, and a run's result.
local errors = require("halfmoon.engine.errors")
local evaluate = require("halfmoon.train.evaluate")
local options = require("halfmoon.util.options")
local settings = require("halfmoon.engine.settings")
local state = require("halfmoon.train.state")
local statistics = require("halfmoon.engine.statistics")

---@class hm.Best
---@field step integer
---@field validation number
---@field loss number
---@field weights table<string, hm.Tensor>

local scoring = {}

---@param run hm.Run
---@param what string
---@param value number
---@param step integer
function scoring.expect_finite(run, what, value, step)
  if not (math.abs(value) < math.huge) then
    local message = "%s: %s is %s at step %d, so training stopped; try a lower --set lr=..., "
      .. "or --set clip=1, and check any loss of your own"
    errors.raise(message, run:title(), what, value, step)
  end
end

---A copy of the model with its averaged weights, if the run keeps any.
---@param now hm.RunState
---@return hm.Network
local function averaged_model(now)
  local stand_ins = {}
  for i, average in ipairs(now.optimiser.averages) do
    stand_ins[now.optimiser.parameters[i]] = average:clone()
  end
  return state.copy(now.model, stand_ins)
end

---The figures of this moment, and the best model with this one considered. Changes nothing.
---@param run hm.Run
---@return table entry
---@return hm.Best best
function scoring.assess(run)
  local model, step, best = averaged_model(run.state), run.state.step, run.state.best
  local score, loss = evaluate.score(model, run.data.validation, run.data.metric)
  scoring.expect_finite(run, "the validation loss", loss, step)
  -- A small validation set often ties; its loss then decides.
  if not best or score > best.validation or (score == best.validation and loss < best.loss) then
    best = { step = step, validation = score, loss = loss, weights = model:state_dict() }
  end
  local qualities, logs = run.monitor:read()
  local entry = options.merge(qualities.rule, { step = step, validation = score, logs = logs })
  qualities.rule = nil
  entry.other_labels = next(qualities) and qualities or nil
  return entry, best
end

---@param run hm.Run
---@return table result
---@return hm.Network model the one that did best on validation
function scoring.summarise(run)
  local now, chosen = run.state, run.config
  local latest, best = now.history[#now.history], now.best
  if not best or latest.step ~= now.step then
    latest, best = scoring.assess(run)
  end
  local model = state.copy(now.model)
  model:load_state_dict(best.weights)
  local result = {
    hardware = settings.describe(),
    dataset = run.source.name,
    notes = run.source.notes,
    labels = run.data.labelled,
    unlabelled = run.data.unlabelled,
    method = chosen.method.name,
    rule = chosen.rule and chosen.rule.name,
    model = chosen.model.name,
    seed = chosen.seed,
    options = options.merge(chosen.overrides.resolved),
    changes = state.copy(now.changes),
    metric = run.data.metric,
    validation = best.validation,
    test = evaluate.score(model, run.data.test, run.data.metric),
    best_step = best.step,
    steps = now.step,
    finished = now.step == run.steps,
    coverage = latest.coverage,
    precision = latest.precision,
    other_labels = latest.other_labels,
    weights = statistics.digest(now.model:parameters()),
    history = state.copy(now.history),
    seconds = run:elapsed(),
  }
  return result, model
end

return scoring
