-- What a running method can ask of the trainer. A bundled method uses nothing else.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local evaluate = require("halfmoon.train.evaluate")
local functional = require("halfmoon.engine.functional")
local handles = require("halfmoon.engine.handles")
local joining = require("halfmoon.engine.tensor.shape")
local options = require("halfmoon.util.options")
local random = require("halfmoon.engine.random")
local rules = require("halfmoon.train.rule")
local settings = require("halfmoon.engine.settings")
local state = require("halfmoon.train.state")
local unlabelled = require("halfmoon.train.unlabelled")

---@class hm.Guess: hm.Decision
---@field u hm.Unlabelled

---@class hm.Survey: hm.Output
---@field targets hm.Tensor [labelled + unlabelled, K]: true labels, then pseudo-labels times their weights

---@class hm.Method
---@field options table<string, any>
---@field rule? hm.Rule
---@field log fun(self: hm.Method, name: string, value: hm.Tensor|number)
---@field [string] any
local Method = {}

---@param method hm.Method
---@return hm.Run
local function run_of(method)
  return getmetatable(method).run
end

---Puts the model's output on the unlabelled batch before the rule, once a step.
---@param output hm.Output
---@return hm.Guess
function Method:judge(output)
  local run = run_of(self)
  if not self.rule then
    errors.raise('a method that selects pseudo-labels names its default rule: rule = "fixed"')
  elseif run.guess then
    errors.raise("a rule weighs once a step, but this method asked twice")
  end
  local u = unlabelled.new(run, output, run.batch.index)
  -- Its own stream, so that under every rule the model draws the same dropout.
  ---@type any
  local guess = random.with(run.config.seed, "rule", u.step, self.rule.decide, self.rule, u)
  guess.u, run.guess = u, guess
  self:track("rule", guess)
  return guess
end

---A pass without gradient over a view of the unlabelled batch, then `judge`.
---@param model hm.Network
---@param view hm.Rows
---@return hm.Guess
function Method:guess(model, view)
  local logits, features = settings.no_grad(model, view)
  return self:judge({ logits = logits, features = features })
end

---As `guess`, for a step that does not train on the unlabelled rows: the rule keeps its statistics
---up to date, and its losses are left out.
---@param model hm.Network
---@param view hm.Rows
function Method:observe(model, view)
  self:guess(model, view)
  run_of(self).guess_used = true
end

---The mean over all rows, rejected ones included, of weight * cross-entropy (or the rule's
---`criterion`), plus the rule's own losses.
---@param guess hm.Guess
---@param output hm.Output of the view being trained
---@param decision? hm.Decision to train on in place of the rule's
---@return hm.Tensor
function Method:unlabelled_loss(guess, output, decision)
  decision = decision or guess
  local out =
    { logits = output.logits, features = output.features, weight = decision.weight, target = decision.target }
  local losses = rules.criterion(self.rule, guess.u, out) or functional.cross_entropy(out.logits, out.target)
  local total = rules.add_losses(self.rule, guess.u, out, losses:weighted(out.weight):mean())
  run_of(self).guess_used = true
  return guess.loss and total + guess.loss or total
end

---Reports the coverage and precision of some labels for the unlabelled batch, under `name`.
---@param name string
---@param decision hm.Decision
function Method:track(name, decision)
  local run = run_of(self)
  run.monitor:track(name, run.batch.index, decision)
end

---@param run hm.Run
---@param rule hm.Rule
---@param output hm.Output
---@param first integer in the pool
---@param count integer
local function weighted_targets(run, rule, output, first, count)
  local index, at = constructors.arange(first, first + count - 1), run.data.labelled + first
  local part =
    { logits = output.logits:narrow(1, at, count), features = output.features:narrow(1, at, count) }
  local decision = rule:decide(unlabelled.new(run, part, index))
  local target = decision.target:dim() == 2 and decision.target
    or constructors.one_hot(decision.target, #run.data.classes)
  return (target * decision.weight:unsqueeze(2)):detach()
end

---The training rows in a view, which is drawn piece by piece as they are evaluated.
---@param data hm.Data
---@param view string
---@return any
local function viewed(data, view)
  local rows = { at_once = data.training.at_once }
  function rows.count()
    return data.training:count()
  end
  function rows.narrow(_, first, count)
    return data:view(view, constructors.arange(first, first + count - 1))
  end
  return rows
end

---The model's output on every training row, labelled rows first, and what a copy of the rule makes
---of the pool. The copy is thrown away, so the rule's state does not move.
---@param model hm.Network
---@param view? string of the rows, which are otherwise plain
---@return hm.Survey
function Method:survey(model, view)
  local run = run_of(self)
  local data, rule = run.data, state.copy(self.rule)
  local rows = view and viewed(data, view) or data.training
  ---@type any
  local survey =
    random.with(run.config.seed, "survey view", run.batch.step, evaluate.outputs, model, rows, true)
  local targets = { constructors.one_hot(data.labels, #data.classes) }
  local size = math.min(run.config.train.unlabelled_batch, data.unlabelled)
  local function weigh_pool()
    for first = 1, data.unlabelled, size do
      -- Every batch has the size that the rule is used to; the last overlaps the one before.
      local start = math.min(first, data.unlabelled - size + 1)
      local batch = handles.step(weighted_targets, run, rule, survey, start, size)
      targets[#targets + 1] = batch:narrow(1, first - start + 1, size - (first - start))
    end
  end
  run.monitor:muted(function()
    random.with(run.config.seed, "survey", run.batch.step, weigh_pool)
  end)
  survey.targets = joining.cat(targets)
  return survey
end

---@param run hm.Run
---@param task hm.Task
---@return hm.Method
return function(run, task)
  local function log(_, name, value)
    run.monitor:log(name, value)
  end
  local part, rule = run.config.method, run.config.rule
  local class = options.merge(part.definition, Method, { name = part.name, log = log })
  local method = { options = options.merge(part.options), rule = rule and rules.start(rule, task, log) }
  setmetatable(method, { __index = class, run = run })
  if method.init then
    errors.call_hook(method.init, method, task)
  end
  return method
end
