-- The charts of a comparison. A row here is one of its result's, with its runs' `records` added.
local curves = require("halfmoon.report.curves")
local interval = require("halfmoon.util.interval")
local names = require("halfmoon.engine.names")
local palette = require("halfmoon.report.palette")

local charts = {}
local MOST_INTERVALS, MOST_LINES, MOST_BANDS = 30, 14, 4
local SKIPPED = 0.1 -- the first climb would flatten the differences between rows
local VERDICT_COLOURS = { better = palette.colour(1), worse = palette.colour(2), noise = palette.FAINT }

---@param shown integer
---@param rows integer
---@return string
local function left_out(shown, rows)
  return rows > shown and (" Only the first %d of %d rows are drawn."):format(shown, rows) or ""
end

---@param rows table[] of one group
---@return hm.Chart
function charts.gains(rows)
  local series = {}
  for i = 2, math.min(#rows, MOST_INTERVALS) do
    local row, gains = rows[i], {}
    for seed, score in ipairs(row.scores) do
      gains[seed] = score - rows[1].scores[seed]
    end
    series[i - 1] = {
      name = row.name,
      note = ("%+.2f%s"):format(row.gain, row.verdict and ", " .. row.verdict or ""),
      x = { row.gain },
      ends = row.gain_low and row.gain_high and { row.gain_low, row.gain_high },
      points = gains,
      colour = VERDICT_COLOURS[row.verdict or "noise"],
    }
  end
  return {
    kind = "intervals",
    name = "gains",
    title = "Gain over " .. rows[1].name,
    caption = "The mean paired gain and its 95% interval. Each tick is one seed."
      .. left_out(MOST_INTERVALS, #rows),
    x_label = ("points of test %s"):format(rows[1].metric),
    x_includes = { 0 },
    zero = true,
    series = series,
  }
end

---The mean over seeds at each step, and their range.
---@return hm.Series?
local function mean_curve(row, field, with_band)
  local by_step, series = {}, { name = row.name, x = {}, y = {}, low = {}, high = {} }
  for _, record in ipairs(row.records) do
    for _, entry in ipairs(record.history) do
      if entry[field] and entry.step >= SKIPPED * record.history[#record.history].step then
        by_step[entry.step] = by_step[entry.step] or {}
        table.insert(by_step[entry.step], entry[field])
      end
    end
  end
  for i, step in ipairs(names.sorted(by_step)) do
    table.sort(by_step[step])
    series.x[i], series.y[i] = step, interval.of(by_step[step])
    if with_band then
      series.low[i], series.high[i] = by_step[step][1], by_step[step][#by_step[step]]
    end
  end
  return series.x[1] and series
end

---@param rows table[]
---@param field "validation"|"coverage"|"precision"
---@return hm.Chart
function charts.mean_curves(rows, field)
  local series, with_band = {}, #rows <= MOST_BANDS and #rows[1].scores > 1
  for i = 1, math.min(#rows, MOST_LINES) do
    local one = mean_curve(rows[i], field, with_band)
    if one then -- a row keeps its look from chart to chart
      series[#series + 1], one.colour, one.dash = one, palette.colour(i)
    end
  end
  local what = field == "validation" and rows[1].metric or field
  local chart =
    curves.chart((field == "validation" and "Validation " or "Pseudo-label ") .. what, what .. " (%)", series)
  chart.name = field
  chart.caption = ("After the first tenth of the run: the mean over seeds%s.%s"):format(
    with_band and ", with their range shaded" or "",
    left_out(MOST_LINES, #rows)
  )
  return chart
end

---@param ranks { name: string, rank: number }[]
---@return hm.Chart
function charts.ranks(ranks)
  local series = {}
  for i = 1, math.min(#ranks, MOST_INTERVALS) do
    series[i] = { name = ranks[i].name, note = ("%.2f"):format(ranks[i].rank), x = { ranks[i].rank } }
  end
  return {
    kind = "intervals",
    name = "ranks",
    title = "Average rank",
    caption = "By mean test score, over every data set and label count." .. left_out(MOST_INTERVALS, #ranks),
    x_label = "rank (1 is the best)",
    x_includes = { 1, #ranks },
    series = series,
  }
end

return charts
