-- hm.compare: every combination of the listed choices, on the same seeds.
local config = require("halfmoon.train.config")
local data = require("halfmoon.data")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local Folder = require("halfmoon.train.folder")
local jobs = require("halfmoon.compare.jobs")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local plan = require("halfmoon.compare.plan")
local portable = require("halfmoon.train.portable")
local Progress = require("halfmoon.train.progress")
local settings = require("halfmoon.engine.settings")
local sources = require("halfmoon.train.sources")
local summary = require("halfmoon.compare.summary")
local workers = require("halfmoon.compare.workers")

local OWN_KEYS = options.keys("seeds fresh out overwrite record")
local MOST_RUNS = 100000

---Each row's jobs. Every data set is read here first, so that a missing one fails before any training.
---@return hm.Job[][]
local function jobs_by_row(rows, seeds, given, read)
  local build, by_row = sources.build(), {}
  for i, row in ipairs(rows) do
    local source = sources.watch(row.config.sources, read, row.config)
    by_row[i] = jobs.of_row(row, seeds, source.digest .. build)
    for _, job in ipairs(given.out and by_row[i] or {}) do
      local slug, mark = row.family:gsub("[^%w]+", "-"):sub(1, 60), job.in_memory and i or job.key:sub(1, 12)
      job.given.out = ("%s/runs/%s-seed%d-%s"):format(given.out, slug, job.given.seed, mark)
      job.given.overwrite, job.given.save_every = true, given.save_every
      job.given.record = given.record and row.config.rule ~= nil or false
    end
  end
  return by_row
end

---Runs the jobs that have no outcome yet.
---@param pending hm.Job[]
---@param outcomes table<hm.Job, hm.Outcome>
local function perform(pending, outcomes, given, read)
  local hardware = options.merge(settings.chosen, { threads = given.threads })
  local cores, away, here = settings.with({ threads = hardware.threads }, settings.describe).threads, {}, {}
  local most_workers = cores
  for _, job in ipairs(pending) do
    most_workers = math.min(most_workers, job.most_at_once)
  end
  for _, job in ipairs(pending) do
    table.insert((job.in_memory or most_workers == 1 or #pending == 1) and here or away, job)
  end
  local progress, finished = Progress.new("runs", 0, #pending, given.quiet), 0
  local function finish(job, outcome)
    outcomes[job], finished = outcome, finished + 1
    jobs.remember(job, outcome)
    progress:update(finished)
  end
  errors.finally(progress.clear, progress, function()
    if away[1] then
      workers.run(away, most_workers, cores, finish)
    end
    for _, job in ipairs(here) do
      local done, outcome = pcall(jobs.perform, job, read, { threads = given.threads, quiet = given.quiet })
      if not done then
        jobs.fail(job, outcome, errors.is_wrong_call(outcome))
      end
      finish(job, outcome)
    end
  end)
end

---@param rows hm.PlannedRow[]
---@param by_row hm.Job[][]
---@return table result
local function complete(rows, by_row, given, read)
  local outcomes, pending, first_with, reused = {}, {}, {}, 0
  for _, listed in ipairs(by_row) do
    for seed, job in ipairs(listed) do
      if first_with[job.key] and not job.in_memory then -- the same run in two rows
        listed[seed] = first_with[job.key]
      else
        first_with[job.key], outcomes[job] = job, not given.fresh and jobs.recall(job) or nil
        pending[#pending + 1], reused = not outcomes[job] and job or nil, reused + (outcomes[job] and 1 or 0)
      end
    end
  end
  perform(pending, outcomes, given, read)

  local summaries = {}
  for i, listed in ipairs(by_row) do
    local results, runs = {}, {}
    for seed, job in ipairs(listed) do
      results[seed], runs[seed] = outcomes[job].result, given.out and job.given.out:sub(#given.out + 2)
    end
    summaries[i] = options.merge(summary.row(rows[i], results), { runs = given.out and runs })
  end
  return options.merge(summary.whole(summaries, #by_row[1]), { reused = reused })
end

---What comparison.json holds before there is a result.
---@param rows hm.PlannedRow[]
---@param given table
---@return table
local function describe(rows, given)
  local loaded, asked = {}, options.merge(given, { data = rows[1].config.data.folder })
  for _, row in ipairs(rows) do
    loaded = options.merge(loaded, row.config.sources)
  end
  asked.out, asked.overwrite, asked.fresh, asked.quiet, asked.threads = nil, nil, nil, nil, nil
  asked.precision = settings.with(rows[1].config.hardware, settings.describe).precision
  local plain, in_memory = portable.lists(asked)
  return options.merge(Folder.heading("comparison", loaded), { given = plain, in_memory = in_memory })
end

---@param given table as for hm.run, with lists, and `seeds` and `fresh`
---@return { seeds: integer, rows: table[], ranks: table[]?, reused: integer }
return function(given)
  if type(given) ~= "table" then
    errors.wrong_call("compare takes a table of options")
  elseif given.record and not given.out then
    errors.wrong_call("recording needs --out")
  end
  Overrides.refuse_unknown(given, options.merge(config.KEYS, OWN_KEYS))
  local seeds, shared = options.convert("seeds", given.seeds or 5, 0, { 1, 10000, whole = true }), {}
  for key, value in pairs(given) do
    shared[key] = not OWN_KEYS[key] and value or nil
  end
  local rows, read = plan(shared), data.reader()
  if #rows * seeds > MOST_RUNS then
    errors.wrong_call("a comparison has at most %d runs", MOST_RUNS)
  end
  local by_row = jobs_by_row(rows, seeds, given, read)
  if not given.out then
    return complete(rows, by_row, given, read)
  end
  return Folder.claim(given.out, "comparison", given.overwrite, function()
    local description, path = describe(rows, given), given.out .. "/comparison.json"
    files.write_json(path, description)
    description.result = complete(rows, by_row, given, read)
    files.write_json(path, description)
    return description.result
  end)
end
