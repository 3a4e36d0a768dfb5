-- The trainer: one loop for every data set, model, method and rule.
local assemble = require("halfmoon.train.assemble")
local C = require("halfmoon.engine.library")
local checkpoint = require("halfmoon.train.checkpoint")
local config = require("halfmoon.train.config")
local data = require("halfmoon.data")
local errors = require("halfmoon.engine.errors")
local evaluate = require("halfmoon.train.evaluate")
local handles = require("halfmoon.engine.handles")
local make_batch = require("halfmoon.train.batch")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local Progress = require("halfmoon.train.progress")
local random = require("halfmoon.engine.random")
local rules = require("halfmoon.train.rule")
local settings = require("halfmoon.engine.settings")
local state = require("halfmoon.train.state")
local statistics = require("halfmoon.engine.statistics")

---Everything that training changes.
---@class hm.RunState
---@field step integer
---@field model hm.Network
---@field optimiser hm.Optimiser
---@field method hm.Method
---@field sums table
---@field history table[] one entry an evaluation
---@field best? { step: integer, validation: number, loss: number, weights: table<string, hm.Tensor> }

---@class hm.Run
---@field config hm.Config
---@field source hm.Source
---@field data hm.Data
---@field monitor hm.Monitor
---@field state hm.RunState
---@field steps integer the schedule's length
---@field facts hm.Facts
---@field pass integer steps between calls of the rule's `pass_end`
---@field seconds number
---@field batch hm.Batch during a step
---@field guess? hm.Guess during a step
---@field guess_used? boolean whether the method has dealt with the rule's losses
local Run = {}
Run.__index = Run

---A run on data that is already read.
---@param resolved hm.Config
---@param source hm.Source
---@return hm.Run
function Run.new(resolved, source)
  local self, started = setmetatable({ config = resolved, source = source }, Run), C.hm_seconds()
  settings.with(resolved.hardware, assemble, self, source)
  self.seconds = C.hm_seconds() - started
  return self
end

---A run at step 0.
---@param given hm.RunOptions
---@return hm.Run
function Run.start(given)
  local started, resolved = C.hm_seconds(), config.resolve(given)
  Overrides.refuse_unknown(resolved.overrides.given, resolved.overrides.known)
  local self = Run.new(resolved, data.read(resolved.data, resolved.quiet))
  self.seconds = C.hm_seconds() - started
  return self
end

---@return string
function Run:title()
  local rule, method = self.config.rule, self.config.method
  local own_rule = rule and rule.name ~= method.definition.rule and ":" .. rule.name
  return ("%s%s on %s, seed %d"):format(method.name, own_rule or "", self.source.name, self.config.seed)
end

function Run:__tostring()
  return ("%s: step %d of %d"):format(self:title(), self.state.step, self.steps)
end

---@param self hm.Run
---@param what string
---@param value number
---@param step integer
local function stop_diverged(self, what, value, step)
  errors.raise(
    "%s: %s is %s at step %d, so training stopped; try a lower --set lr=..., or --set clip=1, "
      .. "and check any loss of your own",
    self:title(),
    what,
    value,
    step
  )
end

---The method's loss on one step's batch.
---@param step integer
---@return hm.Tensor
function Run:loss(step)
  local method = self.state.method
  self.batch, self.guess, self.guess_used = make_batch(self, step), nil, false
  local loss = errors.call_hook(method.loss, method, self.state.model, self.batch)
  if not (handles.is_tensor(loss) and loss:numel() == 1) then
    local got = handles.is_tensor(loss) and "shape " .. loss:shape_text() or type(loss)
    errors.raise(
      "%s: method '%s': the loss must be one number, got %s",
      errors.end_of(method.loss),
      method.name,
      got
    )
  elseif self.guess and not self.guess_used then
    if rules.shapes_loss(method.rule) then
      local message =
        "the rule '%s' has a loss or criterion, so the method '%s' must call self:unlabelled_loss"
      errors.raise(message, method.rule.name, method.name)
    end
    return self.guess.loss and loss + self.guess.loss or loss
  end
  return loss
end

---@param self hm.Run
---@param step integer
local function take_step(self, step)
  local loss = self:loss(step)
  local value = loss:item()
  if not (math.abs(value) < math.huge) then
    stop_diverged(self, "the loss", value, step)
  end
  self.state.optimiser:zero_grad()
  loss:backward()
  self.state.optimiser:step()
  self.state.step = step
  self.monitor:log("loss", value)
  if step % self.pass == 0 then
    rules.end_pass(self.state.method.rule)
  end
end

---A copy of the model with its averaged weights, if the run keeps any.
---@param self hm.Run
---@return hm.Network
local function averaged_model(self)
  local optimiser, stand_ins = self.state.optimiser, {}
  for i, average in ipairs(optimiser.averages) do
    stand_ins[optimiser.parameters[i]] = average:clone()
  end
  return state.copy(self.state.model, stand_ins)
end

---The figures of this moment, and the best model with this one considered. Changes nothing.
---@param self hm.Run
---@return table entry
---@return table best
local function assess(self)
  local model, step, best = averaged_model(self), self.state.step, self.state.best
  local score, loss = evaluate.score(model, self.data.validation, self.source.metric)
  if score ~= score then
    stop_diverged(self, "the validation loss", loss, step)
  end
  -- A small validation set often ties; its loss then decides.
  if not best or score > best.validation or (score == best.validation and loss < best.loss) then
    best = { step = step, validation = score, loss = loss, weights = model:state_dict() }
  end
  local qualities, logs = self.monitor:read()
  local entry = options.merge(qualities.rule, { step = step, validation = score, logs = logs })
  qualities.rule = nil
  entry.other_labels = next(qualities) and qualities or nil
  return entry, best
end

---@param self hm.Run
---@param last integer
---@param progress hm.Progress
local function train_until(self, last, progress)
  local now, count = self.state, self.config.train.evaluations
  for step = now.step + 1, last do
    random.with(self.config.seed, "step", step, handles.step, take_step, self, step)
    if step == 1 then
      state.check(now.method.rule or {}, "rule: self")
      state.check(now.method, "method: self")
    end
    if math.floor(step * count / self.steps) > math.floor((step - 1) * count / self.steps) then
      now.history[#now.history + 1], now.best = assess(self)
      self.monitor:reset()
    end
    progress:update(step, now.best and now.best.validation)
  end
end

---Trains `steps` more steps, or to the end of the schedule, which it never passes.
---@param steps? integer
---@return hm.Run self
function Run:train(steps)
  local more = options.convert("steps", steps or self.steps, 0, { 0, whole = true })
  local started, last = C.hm_seconds(), math.min(self.state.step + more, self.steps)
  local progress = Progress.new(self:title(), self.state.step, last, self.config.quiet)
  errors.finally(function()
    progress:clear()
    self.seconds = self.seconds + C.hm_seconds() - started
  end, nil, settings.with, self.config.hardware, settings.enable_grad, train_until, self, last, progress)
  return self
end

---@param self hm.Run
---@return table
local function summarise(self)
  local started, now, chosen = C.hm_seconds(), self.state, self.config
  local latest, best = now.history[#now.history], now.best
  if not best or latest.step ~= now.step then
    latest, best = assess(self)
  end
  local model = state.copy(now.model)
  model:load_state_dict(best.weights)
  return {
    hardware = settings.describe(),
    dataset = self.source.name,
    notes = self.source.notes,
    labels = self.data.labelled,
    unlabelled = self.data.unlabelled,
    method = chosen.method.name,
    rule = chosen.rule and chosen.rule.name,
    model = chosen.model.name,
    seed = chosen.seed,
    options = options.merge(chosen.overrides.resolved),
    metric = self.source.metric,
    validation = best.validation,
    test = evaluate.score(model, self.data.test, self.source.metric),
    best_step = best.step,
    steps = now.step,
    coverage = latest.coverage,
    precision = latest.precision,
    other_labels = latest.other_labels,
    weights = statistics.digest(now.model:parameters()),
    history = state.copy(now.history),
    seconds = self.seconds + C.hm_seconds() - started,
  }
end

---The scores of the model that did best on validation, as `halfmoon run --json` prints them.
---@return table
function Run:result()
  return settings.with(self.config.hardware, summarise, self)
end

---An independent run that goes on from the same state.
---@return hm.Run
function Run:fork()
  state.check(self.state, "run")
  local twin = Run.new(self.config, self.source)
  checkpoint.fill(twin.state, checkpoint.capture(self.state))
  return twin
end

---What makes two runs the same run.
---@param self hm.Run
---@return table<string, string>
local function identity(self)
  local chosen, text = self.config, {}
  local parts =
    { method = chosen.method.name, rule = chosen.rule and chosen.rule.name, model = chosen.model.name }
  local split = { data = self.source.digest, labels = self.data.labelled, seed = chosen.seed }
  for key, value in pairs(options.merge(chosen.overrides.resolved, parts, split)) do
    text[key] = tostring(value)
  end
  return text
end

---Writes the whole state to one safetensors file.
---@param path string
function Run:save(path)
  state.check(self.state, "run")
  checkpoint.save(path, self.state, identity(self))
end

---Takes the state that a run with the same options saved.
---@param path string
---@return hm.Run self
function Run:restore(path)
  local snapshot = checkpoint.load(path, identity(self))
  local filled, problem = pcall(checkpoint.fill, Run.new(self.config, self.source).state, snapshot)
  if not filled then -- found on a spare run, so that this one is left as it was
    errors.raise("%s: %s", path, problem)
  end
  checkpoint.fill(self.state, snapshot)
  return self
end

return Run
