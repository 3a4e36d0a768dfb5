-- Builds a run's data, model, optimiser and method from its configuration.
local checkpoint = require("halfmoon.train.checkpoint")
local data = require("halfmoon.data")
local errors = require("halfmoon.engine.errors")
local make_task = require("halfmoon.train.task")
local Monitor = require("halfmoon.train.monitor")
local Network = require("halfmoon.train.network")
local nn = require("halfmoon.nn")
local optim = require("halfmoon.optim")
local random = require("halfmoon.engine.random")
local start_method = require("halfmoon.train.method")

local SHORTEST_EPOCH, LONGEST_PASS = 5, 1024

---@param part hm.Part
---@param prepared hm.Data
---@return hm.Network
---@return table<hm.Tensor, number>? rates of the parameters that learn at a share of `lr`
local function build_model(part, prepared)
  local encoder, rates = errors.call_hook(part.definition.build, part.options, prepared.input)
  if not nn.is_module(encoder) or type(encoder.features) ~= "number" then
    errors.raise(
      "model '%s': build must return a module whose field 'features' is its output's width",
      part.name
    )
  end
  return Network(encoder, #prepared.classes), part.definition.architecture and rates
end

---@param model hm.Network
---@param train table<string, any>
---@param steps integer
---@return hm.Optimiser
local function build_optimiser(model, train, steps)
  local given = {
    lr = train.lr,
    weight_decay = train.weight_decay,
    clip = train.clip,
    ema = math.min(train.ema, 1 - 1 / math.max(train.ema_horizon * steps, 1)),
    schedule = train.schedule,
    steps = steps,
    warmup = train.warmup * steps,
  }
  if train.optimiser == "sgd" then
    given.momentum, given.nesterov = 0.9, true
  end
  return ({ sgd = optim.SGD, adam = optim.Adam, adamw = optim.AdamW })[train.optimiser](model, given)
end

---@param run hm.Run
return function(run)
  local config, train = run.config, run.config.train
  local prepared, hidden_labels = data.prepare(run.source, config)
  local epoch = config.data.epoch
    or config.data.modality.epoch
    or math.max(SHORTEST_EPOCH, math.ceil(prepared.labelled / train.batch))
  run.data, run.monitor = prepared, Monitor.new(hidden_labels, #prepared.classes)
  run.steps = train.steps > 0 and train.steps or math.ceil(train.epochs * epoch)
  run.pass = math.max(1, math.min(LONGEST_PASS, math.ceil(prepared.unlabelled / train.unlabelled_batch)))

  local model, rates = random.with(config.seed, "weights", 0, build_model, config.model, prepared)
  local optimiser = build_optimiser(model, train, run.steps)
  if rates then
    optimiser.rates = {}
    for i, parameter in ipairs(optimiser.parameters) do
      optimiser.rates[i] = rates[parameter] or 1
    end
  end
  run.facts = {
    classes = #prepared.classes,
    labelled = prepared.labelled,
    unlabelled = prepared.unlabelled,
    steps = run.steps,
    epoch = epoch,
    pass = run.pass,
    features = model.encoder.features,
    prior = (prepared.labels:bincount(#prepared.classes) / prepared.labelled):tolist(),
  }
  local task = make_task(run.facts, train, function(module)
    optimiser:add(module)
  end)
  local method = random.with(config.seed, "method", 0, start_method, run, task)
  run.state =
    { step = 0, model = model, optimiser = optimiser, method = method, sums = run.monitor.sums, history = {} }
  run.baseline = checkpoint.baseline(run.state)
end
