-- The charts of one run, in sections.
local curves = require("halfmoon.report.curves")
local densities = require("halfmoon.report.densities")
local findings = require("halfmoon.report.findings")
local model_charts = require("halfmoon.report.model_charts")
local options = require("halfmoon.util.options")
local palette = require("halfmoon.report.palette")

local MOST_LOGS = 40

-- Logs that have a place of their own: title, the vertical axis, and caption.
local KNOWN_LOGS = {
  loss = {
    "Training loss",
    "loss",
    "The mean since the evaluation before, labelled and unlabelled terms together.",
  },
  threshold = { "Threshold", "threshold", "What the rule asks of a pseudo-label." },
  group_share = { "Share of the pool in each group", "share", "Group 1 is the easiest." },
  group_mean = { "Mean indicator of each group", "indicator", "Group 1 is the easiest." },
}

---@param chart hm.Chart
---@return hm.Chart
local function named(name, chart, caption)
  chart.name, chart.caption = name, caption
  return chart
end

---@param record hm.ReportRecord
---@return hm.Chart
local function log_chart(record, name)
  local chart = curves.log(record.history, name, record.evidence and record.evidence.classes or {})
  local known = KNOWN_LOGS[name]
  if not known then
    return named("log-" .. name, chart)
  end
  chart.title, chart.y_label =
    known[1] .. (name == "threshold" and #chart.series > 1 and " by class" or ""), known[2]
  return named(name, chart, known[3])
end

---@param record hm.ReportRecord
---@param supervised? { history: table[] }
---@return hm.Chart
local function validation_chart(record, supervised)
  local result = record.result or {}
  local chart = curves.validation(record.history, result.metric or "score")
  if #chart.series > 0 and result.best_step then
    local twin = supervised and curves.validation(supervised.history, "").series[1]
    chart.series[1].name = result.method
    chart.series[2] = twin and options.merge(twin, { name = "supervised" })
    table.insert(
      chart.series,
      { name = "model chosen", x = { result.best_step }, style = "vertical", colour = palette.FAINT }
    )
  end
  return named("validation", chart, "The model with the best validation score is the one that is tested.")
end

---@param record hm.ReportRecord
---@return hm.Chart[]
local function pseudo_label_charts(record)
  local history, classes = record.history, record.evidence and record.evidence.classes or {}
  local series = curves.quality(history, "coverage")
  for _, one in ipairs(curves.quality(history, "precision")) do
    series[#series + 1] = one
  end
  local quality =
    options.merge(curves.chart("Coverage and precision", "%", series), { y_includes = { 0, 100 } })
  local balance = curves.several(history, function(entry)
    return entry.classes and findings.kept_shares({ entry }, #entry.classes)
  end, classes)
  local precision = curves.several(history, function(entry)
    local values = {}
    for class, own in ipairs(entry.classes or {}) do
      values[class] = own.precision or (0 / 0)
    end
    return values
  end, classes)
  return {
    named(
      "coverage-precision",
      quality,
      "Coverage is the pseudo-labels' mean weight. Precision is the share of that weight on right ones."
    ),
    log_chart(record, "threshold"),
    named(
      "class-balance",
      options.merge(
        curves.chart("Kept pseudo-labels by class", "% of those kept", balance),
        { y_includes = { 0 } }
      ),
      "One line that takes over, or several that fall to 0, show a collapse."
    ),
    named(
      "class-precision",
      curves.chart("Precision by class", "precision (%)", precision),
      "Among the kept pseudo-labels that name each class."
    ),
  }
end

---@param record hm.ReportRecord
---@return hm.Chart[]
local function indicator_charts(record)
  local samples = record.evidence and record.evidence.samples or {}
  local charts = { log_chart(record, "group_share"), log_chart(record, "group_mean") }
  if #samples > 0 then
    table.insert(
      charts,
      1,
      named(
        "density",
        densities.latest(samples[#samples], record.history, record.result.options),
        "From the last batches. Each curve has area 1; the less they overlap, the better a threshold can do."
      )
    )
    table.insert(
      charts,
      2,
      named("density-over-time", densities.over_time(samples), "Right and wrong pseudo-labels together.")
    )
  end
  return charts
end

---@param record hm.ReportRecord
---@param given { supervised: table?, without_map: boolean? }
---@return { heading: string, charts: hm.Chart[], note: string? }[]
return function(record, given)
  local found, logs, left_out = record.evidence, {}, {}
  for _, name in ipairs(found and found.logs or curves.keys(record.history, "logs")) do
    local chart = not KNOWN_LOGS[name] and #logs < MOST_LOGS and log_chart(record, name)
    if chart and #chart.series > 0 then
      logs[#logs + 1] = chart
    elseif not KNOWN_LOGS[name] or #curves.last_logged(record.history, name) == 0 then
      left_out[#left_out + 1] = name
    end
  end
  return {
    {
      heading = "Learning",
      charts = { validation_chart(record, given.supervised), log_chart(record, "loss") },
    },
    { heading = "Pseudo-labels", charts = pseudo_label_charts(record) },
    { heading = "What the rule judges by", charts = indicator_charts(record) },
    {
      heading = "Logged values",
      charts = logs,
      note = left_out[1] and ("Not drawn, being never finite or beyond the first %d: %s."):format(
        MOST_LOGS,
        table.concat(left_out, ", ")
      ),
    },
    {
      heading = "The chosen model",
      charts = found
          and { model_charts.confusion(found), not given.without_map and model_charts.map(found) or nil }
        or {},
    },
  }
end
