-- One run of a comparison, and the reuse of finished ones. A job's key covers its options, data, build and
-- hardware. The Lua files that a run loads are known only afterwards, so they are kept with its result.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local Folder = require("halfmoon.train.folder")
local grid = require("halfmoon.util.grid")
local host = require("halfmoon.host")
local options = require("halfmoon.util.options")
local portable = require("halfmoon.train.portable")
local Run = require("halfmoon.train.run")
local settings = require("halfmoon.engine.settings")
local sources = require("halfmoon.train.sources")

---@class hm.Job
---@field title string
---@field given hm.RunOptions with `out`, if the run has a folder
---@field key string
---@field in_memory boolean a part is a Lua table, so the run can be neither sent away nor reused
---@field most_at_once integer of such runs
---@field resumable? boolean its folder holds the start of the same run

---@class hm.Outcome
---@field result table
---@field files table<string, string>

local jobs = {}
local FORMAT = 1
-- A small model leaves a GPU idle between its launches, so several share it. One on images fills it.
local SHARING_A_GPU, MOST_CORES = { table = 8, graph = 8, text = 1, image = 1, audio = 1 }, 256

---A row's runs, from its first seed on.
---@param planned hm.PlannedRow
---@param seeds integer
---@param context string the digests of the data and the build
---@return hm.Job[]
function jobs.of_row(planned, seeds, context)
  local resolved, listed = planned.config, {}
  local given, in_memory =
    portable.options(options.merge(resolved, { given = planned.given }) --[[@as hm.Config]])
  local on = settings.with(resolved.hardware, settings.describe)
  local basis = options.merge(given, { set = "", data = "", seed = "", steps = "" }, {
    rule = given.rule or resolved.rule and resolved.rule.name,
  })
  for key, value in pairs(options.merge(resolved.overrides.resolved)) do
    local path = type(value) == "string" and given.set[key]
    basis["set " .. key] = type(value) == "number" and ("%.17g"):format(value) or path or value
  end
  local text =
    table.concat({ grid.text(basis), context, jit.version, on.device, on.precision, on.instructions }, "\n")
  for i = 1, seeds do
    local seed = resolved.seed + i - 1
    listed[i] = {
      title = ("%s, seed %d"):format(planned.family, seed),
      given = options.merge(
        in_memory[1] and planned.given or given,
        { seed = seed, device = on.device, precision = on.precision }
      ),
      key = files.digest(text .. "\n" .. seed),
      in_memory = in_memory[1] ~= nil,
      most_at_once = on.device == "cuda" and SHARING_A_GPU[resolved.data.kind] or MOST_CORES,
    }
  end
  return listed
end

---@param job hm.Job
---@param read fun(resolved: hm.Config): hm.Source
---@param changes table options that change no result
---@return hm.Outcome
function jobs.perform(job, read, changes)
  local run
  if job.resumable then
    run = require("halfmoon.train.reopen")(job.given.out, changes)
  else
    run = Run.open(options.merge(job.given, changes), read)
  end
  local result = run:train():result()
  result.history = nil
  return { result = result, files = sources.digests(run.config.sources) }
end

---@param job hm.Job
---@return string
local function cache_path(job)
  return ("%s/runs/%s.json"):format(files.cache_folder(), job.key)
end

---@param job hm.Job
---@return hm.Outcome?
local function stored(job)
  local folder = job.given.out
  if not folder then
    local entry = files.read_json(cache_path(job))
    return entry.format == FORMAT and not sources.changed(entry.files) and entry or nil
  end
  local loaded = Folder.describe(folder).files
  job.resumable = not sources.changed(loaded)
  local result = job.resumable
    and host.inspect(folder .. "/result.json")
    and files.read_json(folder .. "/result.json")
  return result and result.finished and { result = result, files = loaded } or nil
end

---The outcome of an earlier, identical run. Whatever cannot be read is run again.
---@param job hm.Job
---@return hm.Outcome?
function jobs.recall(job)
  if not job.in_memory then
    local found, outcome = pcall(stored, job)
    return found and outcome and type(outcome.result) == "table" and outcome or nil
  end
end

---A cache that cannot be written costs only time.
---@param job hm.Job
---@param outcome hm.Outcome
function jobs.remember(job, outcome)
  if not job.in_memory then
    pcall(function()
      files.make_folder(cache_path(job):match("^(.*)/"))
      files.write_json(cache_path(job), options.merge(outcome, { format = FORMAT }))
    end)
  end
end

---@param job hm.Job
---@param problem any
---@param wrong_call boolean
function jobs.fail(job, problem, wrong_call)
  (wrong_call and errors.wrong_call or errors.raise)("%s: %s", job.title, problem)
end

return jobs
