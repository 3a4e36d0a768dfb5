-- Methods and rules outside the trainer, fed by the spec.
local config = require("halfmoon.train.config")
local hm = require("halfmoon")
local make_task = require("halfmoon.train.task")
local start_method = require("halfmoon.train.method")
local unlabelled = require("halfmoon.train.unlabelled")

local scripted = {}

-- What a method needs of a run of 100 steps, and the latest value of each log. `choice` is a
-- method's name, or "method:rule".
function scripted.run(choice, set, classes, pool)
  local method, rule = choice:match("^([^:]+):?(.*)$")
  local resolved =
    config.resolve({ dataset = "digits", method = method, rule = rule ~= "" and rule or nil, set = set })
  local logs = {}
  local monitor = {
    log = function(_, name, value)
      logs[name] = value
    end,
    track = function() end,
  }
  local facts = {
    classes = classes,
    unlabelled = pool,
    steps = 100,
    features = 8,
    prior = hm.full({ classes }, 1 / classes):tolist(),
  }
  local run = { config = resolved, monitor = monitor, state = {} }
  run.method = start_method(run, make_task(facts, resolved.train, error))
  return run, logs
end

-- A running rule, and its logs.
function scripted.rule(name, set, classes, pool)
  local run, logs = scripted.run("fixmatch:" .. name, set, classes, pool)
  return run.method.rule, logs
end

-- A `u` as replay makes it: without features or views.
function scripted.batch(logits, index, step)
  local u = unlabelled.prediction(logits)
  u.index, u.step = index, step or 1
  return u
end

return scripted
