-- hm.bench: the time of one training step, with the real trainer, method and model.
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local settings = require("halfmoon.engine.settings")

local KEYS = options.keys("workload seconds model rule set device precision threads")
local WARM_UP_STEPS, LEAST_WARM_UP_STEPS, LEAST_STEPS = 10, 3, 5

---@param asked string|table the workload's name, or options with it as `workload`
---@return table
return function(asked)
  local workload, given = options.subject(asked, "workload")
  Overrides.refuse_unknown(given, KEYS)
  local seconds = options.convert("seconds", given.seconds or 3, 0, { 0, 3600 })
  local run = require("halfmoon.commands.bench_run")(workload, given)
  local hardware = settings.with(run.config.hardware, settings.describe)

  local begun = C.hm_seconds()
  repeat
    run:train(1)
  until run.state.step >= (C.hm_seconds() - begun < 1 and WARM_UP_STEPS or LEAST_WARM_UP_STEPS)
  local times, started = {}, C.hm_seconds()
  while #times < LEAST_STEPS or C.hm_seconds() - started < seconds do
    local before = C.hm_seconds()
    run:train(1)
    errors.check(C.hm_device_synchronise(settings.DEVICES[hardware.device]))
    times[#times + 1] = 1e3 * (C.hm_seconds() - before)
  end
  local mean = 1e3 * (C.hm_seconds() - started) / #times
  table.sort(times)
  return {
    workload = workload,
    model = run.config.model.name,
    hardware = hardware,
    steps = #times,
    median_ms = (times[math.ceil(#times / 2)] + times[math.floor(#times / 2) + 1]) / 2,
    mean_ms = mean,
    min_ms = times[1],
  }
end
