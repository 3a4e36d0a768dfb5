-- How far a run on one device is from the same run on another.
local handles = require("halfmoon.engine.handles")
local hm = require("halfmoon")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local random = require("halfmoon.engine.random")
local settings = require("halfmoon.engine.settings")

local agreement = {}

-- The first step's loss, and each parameter's gradient on the CPU.
function agreement.first_step(given, hardware)
  local run, found = hm.start(options.merge(given, hardware)), { gradients = {} }
  settings.with(run.config.hardware, random.with, run.config.seed, "step", 1, handles.step, function()
    local loss = run:loss(1)
    found.loss = loss:item()
    loss:backward()
    for path, parameter in pairs((run.state.model:named_parameters())) do
      found.gradients[path] = parameter.grad and parameter.grad:to("cpu"):clone()
    end
  end)
  return found
end

local function length(x)
  return (x * x):sum():sqrt():item()
end

-- The largest relative error of the loss or of a gradient, and where it is. A gradient far below the
-- largest, such as that of a bias before a norm, is mostly rounding, and is measured against a floor.
function agreement.distance(actual, expected)
  assert(
    #names.sorted(actual.gradients) == #names.sorted(expected.gradients),
    "other parameters have gradients"
  )
  local floor, worst, place = 0, math.abs(actual.loss / expected.loss - 1), "the loss"
  for _, gradient in pairs(expected.gradients) do
    floor = math.max(floor, length(gradient) / 30)
  end
  for _, path in ipairs(names.sorted(expected.gradients)) do
    local gradient = expected.gradients[path]
    local distance = length(actual.gradients[path] - gradient) / math.max(length(gradient), floor)
    if distance > worst or distance ~= distance then
      worst, place = distance, path
    end
  end
  return worst, place
end

return agreement
