-- Reads what a run left in its folder. A run that was killed has a history and nothing else.
local check_form = require("halfmoon.report.schema")
local errors = require("halfmoon.engine.errors")
local evidence = require("halfmoon.report.evidence")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local json = require("halfmoon.engine.json")

---@class hm.ReportRecord
---@field history table[]
---@field result? table
---@field evidence? hm.Evidence
---@field finished boolean

local QUALITY = { ["coverage?"] = "number", ["precision?"] = "number" }
local ENTRY = {
  step = "number",
  ["validation?"] = "number",
  ["coverage?"] = "number",
  ["precision?"] = "number",
  ["classes?"] = { { share = "number", ["coverage?"] = "number", ["precision?"] = "number" } },
  ["other_labels?"] = { ["*"] = QUALITY },
  ["logs?"] = "table",
}
local RESULT = {
  dataset = "string",
  method = "string",
  ["rule?"] = "string",
  model = "string",
  metric = "string",
  seed = "number",
  labels = "number",
  unlabelled = "number",
  validation = "number",
  ["test?"] = "number",
  best_step = "number",
  steps = "number",
  seconds = "number",
  weights = "string",
  ["coverage?"] = "number",
  ["precision?"] = "number",
  notes = { "string" },
  options = "table",
  ["changes?"] = { { step = "number", set = { ["*"] = "string" } } },
  history = { ENTRY },
  finished = "boolean",
}

---A last line without its newline was cut short, and is left out.
---@param path string
---@return table[]
local function read_metrics(path)
  local history = {}
  for line in (host.inspect(path) and files.read(path) or ""):gmatch("([^\n]*)\n") do
    local readable, entry = pcall(json.decode, line)
    if not readable then
      errors.raise("%s is damaged: line %d is not JSON", path, #history + 1)
    end
    check_form(entry, ENTRY, ("%s, line %d,"):format(path, #history + 1))
    history[#history + 1] = entry
  end
  return history
end

---@param folder string
---@return hm.ReportRecord
return function(folder)
  local path, result = folder .. "/result.json", nil
  if host.inspect(path) then
    result = files.read_json(path)
    check_form(result, RESULT, path)
  end
  local history = result and result.finished and {} or read_metrics(folder .. "/metrics.jsonl")
  -- A paused run may have been resumed and then killed, which leaves its result out of date.
  if not result or #history > #result.history then
    return { history = history, finished = false }
  end
  local found = evidence.load(folder .. "/evidence.safetensors")
  return { history = result.history, result = result, evidence = found, finished = result.finished }
end
