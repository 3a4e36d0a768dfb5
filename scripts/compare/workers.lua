-- Runs jobs in processes of their own, since small runs use cores better side by side than in turn. The
-- queue is a folder: a worker claims job N by making the folder N, and leaves N/outcome.json in it.
local data = require("halfmoon.data")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local jobs = require("halfmoon.compare.jobs")

local workers = {}
local POLL_SECONDS = 0.01

---What a worker process does.
---@param queue string
function workers.serve(queue)
  host.end_with_parent()
  require("halfmoon.cli.output").divert()
  local order, read = files.read_json(queue .. "/jobs.json"), data.reader()
  package.path = order.path
  for number, job in ipairs(order.jobs) do
    if files.make_folder(queue .. "/" .. number) then
      local done, outcome = pcall(jobs.perform, job, read, { threads = order.threads, quiet = true })
      local failure = not done and { problem = tostring(outcome), wrong_call = errors.is_wrong_call(outcome) }
      files.write_json(("%s/%d/outcome.json"):format(queue, number), failure or outcome)
    end
  end
end

---@param processes table<integer, boolean>
---@param stop? boolean
local function reap(processes, stop)
  for process in pairs(processes) do
    processes[process] = not host.reap(process, stop) or nil
  end
end

local function collect(queue, processes, listed, finish)
  local first, done = 1, {}
  while listed[first] do
    host.sleep(POLL_SECONDS)
    errors.poll_interrupt()
    reap(processes)
    local number = first
    while listed[number] and host.inspect(queue .. "/" .. number) do -- jobs are claimed in order
      local path = ("%s/%d/outcome.json"):format(queue, number)
      if not done[number] and host.inspect(path) then
        local outcome = files.read_json(path)
        if outcome.problem then
          jobs.fail(listed[number], outcome.problem, outcome.wrong_call)
        end
        done[number] = true
        finish(listed[number], outcome)
      end
      first, number = done[first] and first + 1 or first, number + 1
    end
    if listed[first] and not next(processes) then
      jobs.fail(
        listed[first],
        "its process ended without a result; if memory ran out, try --threads 1",
        false
      )
    end
  end
end

---@param listed hm.Job[]
---@param most integer of the workers
---@param cores integer
---@param finish fun(job: hm.Job, outcome: hm.Outcome)
function workers.run(listed, most, cores, finish)
  local name, count, processes = os.tmpname(), math.min(most, #listed), {}
  local queue = name .. ".queue"
  if not files.make_folder(queue) then
    errors.raise("%s: the folder for a comparison's jobs is taken", queue)
  end
  errors.finally(
    function()
      reap(processes, true)
      files.remove(queue)
      files.remove(name)
    end,
    nil,
    function()
      files.write_json(
        queue .. "/jobs.json",
        { jobs = listed, threads = math.floor(cores / count), path = package.path }
      )
      for _ = 1, count do
        local process, problem = host.spawn("-e", "require('halfmoon.compare.workers').serve(...)", queue)
        processes[process or errors.raise("a worker could not start: %s", problem)] = true
      end
      collect(queue, processes, listed, finish)
    end
  )
end

return workers
