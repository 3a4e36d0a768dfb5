-- Carrying a run's state over: into a fork, out of a checkpoint, or to new options or code.
local assemble = require("halfmoon.train.assemble")
local checkpoint = require("halfmoon.train.checkpoint")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local settings = require("halfmoon.engine.settings")
local state = require("halfmoon.train.state")
local statistics = require("halfmoon.engine.statistics")

local carry = {}

---@param run hm.Run
---@param left_out? table
---@return hm.Snapshot
function carry.capture(run, left_out)
  state.check(run.state, "run")
  return checkpoint.capture(run.state, run.baseline, left_out)
end

---New code may train other heads, so the optimiser's entries are matched to its parameters again.
---@param optimiser hm.Optimiser
---@param parameters hm.Tensor[] as `init` left them
local function realign(optimiser, parameters)
  local place, slots, averages = {}, {}, {}
  for i, parameter in pairs(optimiser.parameters) do
    place[parameter] = optimiser.slots[i] and i
  end
  for i, parameter in ipairs(parameters) do
    local old = place[parameter]
    slots[i] = old and optimiser.slots[old] or {}
    if optimiser.options.ema > 0 then
      averages[i] = old and optimiser.averages[old] or constructors.tensor(parameter)
    end
  end
  optimiser.parameters, optimiser.slots, optimiser.averages = parameters, slots, averages
end

---@param run hm.Run
---@param snapshot hm.Snapshot
---@param adapt? boolean
local function build(run, snapshot, adapt)
  assemble(run)
  local optimiser = run.state.optimiser
  local parameters = optimiser.parameters
  optimiser.parameters, optimiser.slots, optimiser.averages = {}, {}, {}
  checkpoint.fill(run.state, snapshot, adapt)
  realign(optimiser, parameters)
  if run.state.step > run.steps then
    errors.wrong_call("the run is at step %d, so it cannot have %d steps", run.state.step, run.steps)
  end
end

---Builds `run` from its configuration, and fills in the snapshot.
---@param run hm.Run
---@param snapshot hm.Snapshot
---@param adapt? boolean
function carry.build(run, snapshot, adapt)
  settings.with(run.config.hardware, build, run, snapshot, adapt)
end

---As `build`, with another configuration. A failure leaves `run` as it was.
---@param run hm.Run
---@param config hm.Config
---@param snapshot hm.Snapshot
---@param adapt? boolean
function carry.rebuild(run, config, snapshot, adapt)
  local before = options.merge(run)
  run.config = config
  local built, problem = pcall(carry.build, run, snapshot, adapt)
  if not built then
    for key, value in pairs(before) do
      run[key] = value
    end
    error(problem, 0)
  end
end

---The outermost of the method and its rules that `config` replaces by another.
---@param run hm.Run
---@param config hm.Config
---@return table?
function carry.replaced(run, config)
  if config.method.name ~= run.config.method.name then
    return run.state.method
  end
  local rule, part = run.state.method.rule, config.rule
  while rule and part and rule.name == part.name do
    rule, part = rule.base, part.base
  end
  return rule
end

---Keeps, for the result, that the run went on differently from this step.
---@param run hm.Run
---@param set table<string, string>
function carry.note_change(run, set)
  run.state.changes = run.state.changes or {}
  table.insert(run.state.changes, { step = run.state.step, set = set })
end

---What makes two runs the same run.
---@param run hm.Run
---@return table<string, string>
function carry.identity(run)
  local chosen, parts, text = run.config, run.data.parts, {}
  local basis = {
    method = chosen.method.name,
    rule = chosen.rule and chosen.rule.name or "none",
    model = chosen.model.definition.identity or chosen.model.name,
    seed = chosen.seed,
    labels = run.data.labelled,
    data = run.source.digest,
    split = statistics.digest({ parts.training, parts.validation, parts.test }),
  }
  for key, value in pairs(options.merge(chosen.overrides.resolved, basis)) do
    text[key] = key ~= "data.split" and tostring(value) or nil
  end
  return text
end

local BASIS = { "data", "seed", "labels", "split", "model", "method", "rule" }

---Takes the state in a checkpoint. An option that the file does not know is newer than the file.
---@param run hm.Run
---@param path string
---@param adapt? boolean the code has changed, and its defaults may have too
function carry.restore(run, path, adapt)
  local snapshot, saved, about = checkpoint.load(path)
  local identity = carry.identity(run)
  for _, keys in ipairs({ BASIS, adapt and {} or names.sorted(saved) }) do
    for _, key in ipairs(keys) do
      if saved[key] ~= identity[key] then
        errors.raise("%s: saved with %s = %s, but this run has %s", path, key, saved[key], identity[key])
      end
    end
  end
  local restored, problem = pcall(carry.rebuild, run, run.config, snapshot, adapt)
  if not restored then
    errors.raise("%s: %s", path, problem)
  end
  run.seconds = tonumber(about.seconds) or 0
end

return carry
