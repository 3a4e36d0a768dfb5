-- A comparison's rows, with what their runs left behind and what went wrong in them.
local check_form = require("halfmoon.report.schema")
local errors = require("halfmoon.engine.errors")
local findings = require("halfmoon.report.findings")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")
local read_record = require("halfmoon.report.record")
local summary = require("halfmoon.compare.summary")

local comparison = {}

local ROW = {
  name = "string",
  dataset = "string",
  group = "string",
  method = "string",
  model = "string",
  metric = "string",
  notes = { "string" },
  options = "table",
  scores = { "number" },
  runs = { "string" },
  validation = "number",
  mean = "number",
  gain = "number",
  ["deviation?"] = "number",
  ["gain_low?"] = "number",
  ["gain_high?"] = "number",
  ["verdict?"] = "string",
}
local RESULT = { seeds = "number", rows = { ROW }, ["ranks?"] = { { name = "string", rank = "number" } } }

---The rows with their runs' records, in groups that share their data.
---@param folder string
---@param result any
---@return table[][]
function comparison.read_groups(folder, result)
  local path = folder .. "/comparison.json"
  check_form(result, RESULT, path, "result")
  for i, row in ipairs(result.rows) do
    if #row.scores == 0 or #row.scores ~= result.seeds or #row.runs ~= result.seeds then
      errors.raise("%s is damaged: row %d does not have a score and a run for each seed", path, i)
    end
    row.records = {}
    for seed, run in ipairs(row.runs) do
      if not host.inspect(("%s/%s/result.json"):format(folder, run)) then
        errors.raise("%s/%s/result.json is missing; run the comparison again", folder, run)
      end
      row.records[seed] = read_record(folder .. "/" .. run)
      if seed > 1 and row.records[seed].evidence then -- only the first seed is drawn
        row.records[seed].evidence.features, row.records[seed].evidence.samples = nil, nil
      end
    end
  end
  return summary.groups(result.rows)
end

---The supervised row with this row's model and, where both take an option, its value.
---@param row table
---@param rows table[]
---@return table?
function comparison.supervised_for(row, rows)
  for _, other in ipairs(rows) do
    local alike = other.method == "supervised" and other.model == row.model
    for key, value in pairs(other.options) do
      alike = alike and (row.options[key] == nil or row.options[key] == value)
    end
    if alike then
      return other
    end
  end
end

---Each kind of finding once, in the words of the first seed that has it.
---@param row table
---@param supervised? table
---@return string[]
function comparison.findings(row, supervised)
  local first, seeds, sentences = {}, {}, {}
  for _, record in ipairs(row.records) do
    for _, finding in ipairs(findings.of_run(record)) do
      first[finding.kind] = first[finding.kind] or { seed = record.result.seed, sentence = finding.sentence }
      seeds[finding.kind] = (seeds[finding.kind] or 0) + 1
    end
  end
  for i, kind in ipairs(names.sorted(first)) do
    local tally = (" That is seed %d; it happens in %d of %d."):format(
      first[kind].seed,
      seeds[kind],
      #row.records
    )
    sentences[i] = ("%s. %s%s"):format(row.name, first[kind].sentence, #row.records > 1 and tally or "")
  end
  local below = supervised and findings.against_supervised(row.metric, row.scores, supervised.scores)
  sentences[#sentences + 1] = below and ("%s. %s"):format(row.name, below.sentence) or nil
  return sentences
end

return comparison
