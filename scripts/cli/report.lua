-- Each command's result as text for a terminal.
local format = require("halfmoon.compare.format")
local grid = require("halfmoon.util.grid")
local names = require("halfmoon.engine.names")
local tabulate = require("halfmoon.util.tabulate")

local report = {}

---@param quality hm.Quality
---@return string
local function quality_text(quality)
  local precision = quality.precision and (", %.1f%% of them right"):format(quality.precision) or ""
  return ("%.1f%% kept%s"):format(quality.coverage, precision)
end

---@param result table
---@return string
function report.run(result)
  local learner = result.method .. (result.rule and " with rule " .. result.rule or "")
  local title = ("%s, %s on %s, %d labels, seed %d"):format(
    learner,
    result.model,
    result.dataset,
    result.labels,
    result.seed
  )
  local rows = {
    { "test " .. result.metric, ("%.2f"):format(result.test) },
    {
      "validation",
      ("%.2f, best at step %d of %d"):format(result.validation, result.best_step, result.steps),
    },
  }
  rows[#rows + 1] = result.coverage and { "pseudo-labels", quality_text(result) } or nil
  for _, name in ipairs(names.sorted(result.other_labels or {})) do
    rows[#rows + 1] = { name, quality_text(result.other_labels[name]) }
  end
  for _, change in ipairs(result.changes or {}) do
    rows[#rows + 1] = { ("after step %d"):format(change.step), grid.text(change.set) }
  end
  rows[#rows + 1] = { "time", ("%.1f s"):format(result.seconds) }
  for _, note in ipairs(result.notes) do
    rows[#rows + 1] = { "note", note }
  end
  return tabulate.text({ title = title, rows = rows, left = 2 })
end

report.compare = format

---@param result table
---@return string
function report.resume(result)
  return (result.rows and report.compare or report.run)(result)
end

local MEASURES = {
  { "coverage", "Coverage: the mean weight, in percent" },
  { "precision", "Precision: the weighted share of right labels" },
  { "balance", "Class balance: 100 if accepted labels are spread evenly, 0 if all are of one class" },
}

---@param result table
---@return string
function report.replay(result)
  local pieces = {}
  for i, measure in ipairs(MEASURES) do
    local rows = { { "up to step" } }
    for r, row in ipairs(result.rows) do
      local cells = { row.rule .. grid.text(row.options):gsub("^.", " %0") }
      for column, entry in ipairs(row.history) do
        rows[1][column + 1] = tostring(entry.step)
        cells[column + 1] = entry[measure[1]] and ("%.1f"):format(entry[measure[1]]) or "-"
      end
      rows[1][#cells + 1] = "whole run"
      cells[#cells + 1] = row[measure[1]] and ("%.1f"):format(row[measure[1]]) or "-"
      rows[r + 1] = cells
    end
    pieces[i] = tabulate.text({ title = measure[2], rows = rows, left = 1 })
  end
  pieces[#pieces + 1] = ("%d predictions. %s"):format(result.predictions, result.note)
  return table.concat(pieces, "\n\n")
end

---@param result { page: string, findings: string[] }
---@return string
function report.report(result)
  local lines = { unpack(result.findings) }
  lines[#lines + 1] = "Wrote " .. result.page
  return table.concat(lines, "\n")
end

---@param result table
---@return string
function report.doctor(result)
  local on, rows = result.chosen, { { "halfmoon", result.version } }
  for _, name in ipairs(names.sorted(result.devices)) do
    local device = result.devices[name]
    rows[#rows + 1] = { name, (device.available and "" or "not available: ") .. device.about }
  end
  rows[#rows + 1] = { "a run uses", ("%s, %s, threads: %d"):format(on.device, on.precision, on.threads) }
  for i, path in ipairs(result.libraries) do
    rows[#rows + 1] = { i == 1 and "libraries" or "", path }
  end
  return tabulate.text({ rows = rows, left = 2 })
end

---@param result table
---@return string
function report.list(result)
  local rows = {}
  for _, name in ipairs(result.names) do
    local details = result.details[name]
    rows[#rows + 1] = { name, details.about or "" }
    for line in (grid.text(details.options or {}) .. " "):gmatch("%S+ ?%S* ?%S* ?%S* ") do
      rows[#rows + 1] = { "", "  " .. line }
    end
  end
  return tabulate.text({ rows = rows, left = 2 })
end

---@param result table
---@return string
function report.bench(result)
  local on = result.hardware
  local threads = on.threads == 1 and "1 thread" or on.threads .. " threads"
  local hardware = table.concat({ on.instructions, on.precision, threads }, ", ")
  local line = "%s, %s: %.2f ms a step (median of %d; %s)"
  return line:format(result.workload, result.model, result.median_ms, result.steps, hardware)
end

return report
