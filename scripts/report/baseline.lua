-- The supervised twin of a single run: the same split, model and schedule, without the pool.
local check_form = require("halfmoon.report.schema")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local Run = require("halfmoon.train.run")

local FORMAT, MOST_SECONDS = 1, 60
local SHARED = { "dataset", "labels", "model", "seed", "protocol", "data", "label", "encoding" }
local KEPT = { format = "number", twin_of = "string", test = "number", history = { { step = "number" } } }

---@param key any
---@return boolean
local function is_learners(key)
  local part = tostring(key):match("^[^.]*")
  return part == "rule" or part == "method"
end

---@param described table run.json
---@param result table
---@return hm.RunOptions
local function twin_options(described, result)
  local twin = { method = "supervised", steps = result.steps, set = {} }
  for _, key in ipairs(SHARED) do
    twin[key] = described.given[key]
  end
  for key, value in pairs(Overrides.flatten(described.given.set)) do
    if not is_learners(key) then
      twin.set[key] = value
    end
  end
  twin.precision = type(described.hardware) == "table" and described.hardware.precision or nil
  return twin
end

---Whether the twin would load a Lua file, or lacks something that the run was given as a table.
---@param twin hm.RunOptions
---@param described table
---@return boolean
local function needs_code(twin, described)
  local needs = false
  for _, key in ipairs(options.list(described.in_memory)) do
    needs = needs or not is_learners(key)
  end
  for _, fields in ipairs({ options.merge(twin, { set = false }), twin.set }) do
    for key, value in pairs(fields) do
      local is_view = key:find("^view%.") ~= nil and value ~= "default" -- a file of any name
      needs = needs or is_view or type(value) == "table" or tostring(value):find("%.lua$") ~= nil
    end
  end
  return needs
end

---@return table? result
---@return string? why_not
local function train(twin, record)
  local started, run = pcall(Run.new, twin)
  if not started and run == "interrupted" then
    error(run, 0)
  elseif not started then
    return nil, ("that run could not start here (%s)"):format(run)
  elseif run.source.digest ~= record.evidence.data then
    return nil, "the data has changed since the run"
  end
  return run:train():result()
end

---@param folder string
---@param described table run.json
---@param record hm.ReportRecord
---@param chosen table hm.report's options
---@return { test: number, history: table[] }? supervised
---@return string? why_not absent too for a run that is itself supervised
return function(folder, described, record, chosen)
  local result, path = record.result or {}, folder .. "/supervised.json"
  if result.method == "supervised" then
    return nil
  elseif not record.finished then
    return nil, "the run is unfinished"
  end
  local kept = host.inspect(path) and files.read_json(path)
  if kept then
    check_form(kept, KEPT, path)
    if kept.format == FORMAT and kept.twin_of == result.weights then
      return kept
    end
  end
  local twin, advice = twin_options(described, result), "; a comparison with the method supervised checks it"
  if result.seconds > MOST_SECONDS then
    return nil, "a report trains only for runs that took under a minute" .. advice
  elseif needs_code(twin, described) then
    return nil, "that needs Lua code of yours, and a report runs no code that a folder names" .. advice
  end
  for _, key in ipairs({ "data", "threads", "device", "precision", "quiet" }) do
    twin[key] = chosen[key] or twin[key]
  end
  local trained, why_not = train(twin, record)
  if not trained then
    return nil, why_not
  end
  kept = { format = FORMAT, twin_of = result.weights, test = trained.test, history = trained.history }
  files.write_json(path, kept)
  return kept
end
