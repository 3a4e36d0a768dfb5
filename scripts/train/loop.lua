-- The training loop, which only ever stops between steps. Ctrl-C waits for the step's end. After an
-- error a live run goes back to a recent copy of its state and repeats the steps since, which give
-- the same bits. On a GPU an error may be found some steps late; the run goes back to before its cause.
local C = require("halfmoon.engine.library")
local host = require("halfmoon.host")
local later = require("halfmoon.engine.later")
local Progress = require("halfmoon.train.progress")
local state = require("halfmoon.train.state")
local step = require("halfmoon.train.step")

local LEAST_SECONDS_BETWEEN_COPIES, COPY_SHARE = 0.5, 0.02
local MOST_UNSETTLED_STEPS, MOST_UNSETTLED_SECONDS = 64, 0.25

---@class hm.Loop
---@field copy? hm.RunState
---@field copy_due number
---@field failing? integer the step in progress
---@field queue hm.Queue

---@param run hm.Run
---@param loop hm.Loop
local function keep_copy(run, loop)
  later.settle()
  local started = C.hm_seconds()
  state.check(run.state, "run")
  loop.copy = state.copy(run.state)
  local now = C.hm_seconds()
  loop.copy_due = now + math.max(LEAST_SECONDS_BETWEEN_COPIES, (now - started) / COPY_SHARE)
end

---@param run hm.Run
---@param loop hm.Loop
local function roll_back(run, loop)
  local function go_back()
    run.state = state.copy(assert(loop.copy))
    run.monitor.sums = run.state.sums
  end
  go_back()
  local repeated = pcall(function()
    while run.state.step < loop.failing - 1 do
      step.take(run)
    end
  end)
  if not repeated then
    go_back()
  end
end

---@param run hm.Run
---@param loop hm.Loop
---@param last integer
---@param progress hm.Progress
local function advance(run, loop, last, progress)
  local can_pause, settled = run.live or run.folder ~= nil, C.hm_seconds()
  while run.state.step < last do
    if host.hold_interrupts(can_pause) then
      error("interrupted", 0)
    elseif run.live and C.hm_seconds() >= loop.copy_due then
      keep_copy(run, loop)
    end
    loop.failing, loop.queue.step = run.state.step + 1, run.state.step + 1
    local evaluated = step.take(run)
    loop.failing = nil
    if run.state.step % MOST_UNSETTLED_STEPS == 0 or C.hm_seconds() > settled + MOST_UNSETTLED_SECONDS then
      later.settle()
      settled = C.hm_seconds()
    end
    if run.folder then
      run.folder:keep_up(run, evaluated)
    end
    progress:update(run.state.step, run.state.best and run.state.best.validation)
  end
end

---Trains up to step `last`.
---@param run hm.Run
---@param last integer
---@return boolean whole whether the state is that of a step's end
---@return any problem what stopped it early
return function(run, last)
  local loop = { copy_due = 0, queue = later.new() }
  local progress = Progress.new(run:title(), run.state.step, last, run.config.quiet)
  local outer = later.use(loop.queue)
  local reached, problem = pcall(advance, run, loop, last, progress)
  local passed, earlier = pcall(later.settle)
  if not passed then
    reached, problem = false, earlier
  end
  loop.failing = loop.queue.failed or loop.failing
  later.use(nil)
  progress:clear()
  if host.hold_interrupts(false) and reached then
    problem = "interrupted"
  end
  if loop.failing and loop.copy then
    roll_back(run, loop)
    loop.failing = nil
  end
  later.use(outer)
  return not loop.failing, problem
end
