-- One training step.
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local later = require("halfmoon.engine.later")
local make_batch = require("halfmoon.train.batch")
local random = require("halfmoon.engine.random")
local rules = require("halfmoon.train.rule")
local scoring = require("halfmoon.train.scoring")
local state = require("halfmoon.train.state")

local step = {}

---The method's loss on one step's batch.
---@param run hm.Run
---@param number integer
---@return hm.Tensor
function step.loss(run, number)
  local method = run.state.method
  run.batch, run.guess, run.guess_used = make_batch(run, number), nil, false
  local loss = errors.call_hook(method.loss, method, run.state.model, run.batch)
  if not (handles.is_tensor(loss) and loss:numel() == 1) then
    local got = handles.is_tensor(loss) and "shape " .. loss:shape_text() or type(loss)
    local message = "%s: method '%s': the loss must be one number, got %s"
    errors.raise(message, errors.end_of(method.loss), method.name, got)
  elseif run.guess and not run.guess_used then
    if rules.shapes_loss(method.rule) then
      local message =
        "the rule '%s' has a loss or criterion, so the method '%s' must call self:unlabelled_loss"
      errors.raise(message, method.rule.name, method.name)
    end
    return run.guess.loss and loss + run.guess.loss or loss
  end
  return loss
end

---@param run hm.Run
---@param number integer
---@return table? predictions for the record
local function update(run, number)
  local now, loss = run.state, step.loss(run, number)
  later.read(loss, function(value)
    scoring.expect_finite(run, "the loss", value, number)
    run.monitor:log("loss", value)
  end)
  local predictions = run.recorder and run.guess and run.recorder.entry(run.guess.u)
  now.optimiser:zero_grad()
  loss:backward()
  now.optimiser:step()
  now.step = number
  if number % run.pass == 0 then
    rules.end_pass(now.method.rule)
  end
  return predictions
end

---Takes the next step, and evaluates if that is due.
---@param run hm.Run
---@return boolean evaluated
function step.take(run)
  local now, count = run.state, run.config.train.evaluations
  local number = now.step + 1
  local predictions = random.with(run.config.seed, "step", number, handles.step, update, run, number)
  if number == 1 then
    state.check(now.method.rule or {}, "rule: self")
    state.check(now.method, "method: self")
  end
  local due = math.floor(number * count / run.steps) > math.floor((number - 1) * count / run.steps)
  if due then
    later.settle()
    now.history[#now.history + 1], now.best = scoring.assess(run)
    run.monitor:reset()
  end
  if predictions then
    later.after(function()
      run.recorder:add(predictions)
    end)
  end
  return due
end

return step
