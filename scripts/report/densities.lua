-- Charts of what a rule judges by: its indicator, or else the confidence.
local constructors = require("halfmoon.engine.constructors")
local curves = require("halfmoon.report.curves")
local density = require("halfmoon.engine.density")
local joining = require("halfmoon.engine.tensor.shape")
local palette = require("halfmoon.report.palette")

local densities = {}
local POINTS, NARROWEST, WIDEST = 161, 0.012, 0.04 -- bandwidths, as shares of the range
local MARKED = { "threshold", "group_boundary", "tau_beta", "tau_gamma" }
local CROWDED, MOST_NINES = 0.95, 6

---@param values hm.Tensor
---@return hm.Tensor
local function finite(values)
  return values[values:isfinite()]
end

---Values that crowd against 1 are placed by their number of nines, -log10(1 - p).
---@param values hm.Tensor finite
---@return { low: number, high: number, ticks: table?, place: fun(values: hm.Tensor): hm.Tensor }
local function scale_of(values)
  local scale = { low = 0, high = 1, place = constructors.tensor }
  if #values == 0 then
    return scale
  elseif values:min():item() < 0 or values:max():item() > 1 then
    scale.low, scale.high = values:min():item(), values:max():item()
    scale.high = math.max(scale.high, scale.low + math.abs(scale.low) * 1e-3)
  elseif values:quantile(0.75):item() > CROWDED then
    function scale.place(p)
      return (1 - p):clamp(10 ^ -MOST_NINES, 1):log() / -math.log(10)
    end
    scale.high, scale.ticks =
      math.ceil(scale.place(values):max():item() - 1e-3), { { value = 0, text = "0" } }
    for nines = 1, scale.high do
      scale.ticks[nines + 1] =
        { value = nines, text = nines == MOST_NINES and "1" or "0." .. ("9"):rep(nines) }
    end
  end
  return scale
end

---An empty chart for `values`, and a function that adds the density of some of them.
---@param values hm.Tensor
---@param sample hm.IndicatorSample
---@return hm.Chart chart
---@return fun(part: hm.Tensor, series: hm.Series) add
local function start_chart(values, sample)
  values = finite(values)
  local scale = scale_of(values)
  local span, grid = scale.high - scale.low, constructors.linspace(scale.low, scale.high, POINTS)
  local scott = #values > 1 and (scale.place(values) / span):std():item() * #values ^ -0.2 or 0
  local bandwidth = span * math.min(math.max(scott, NARROWEST), WIDEST)
  -- What would spill over an end is folded back in.
  local mirrored = joining.stack({ grid, scale.low - (grid - scale.low), scale.high + (scale.high - grid) })
  local subject = sample.is_confidence and "confidence" or "indicator"
  local chart = {
    title = "Density of the " .. subject,
    x_label = subject .. (scale.ticks and ", stretched near 1" or ""),
    x_ticks = scale.ticks,
    y_label = "density",
    y_includes = { 0 },
    series = {},
    place = scale.place,
  }
  return chart,
    function(part, series)
      part = finite(part)
      if #part > 0 then
        series.x, series.y =
          grid:tolist(), density.kde(scale.place(part), mirrored, bandwidth):sum(1):tolist()
        table.insert(chart.series, series)
      end
    end
end

---The latest density, for right and wrong pseudo-labels apart, with the latest boundaries.
---@param sample hm.IndicatorSample
---@param history table[]
---@param options table<string, any> the run's
---@return hm.Chart
function densities.latest(sample, history, options)
  local chart, add = start_chart(sample.value, sample)
  chart.title = ("%s at step %d"):format(chart.title, sample.step)
  for i, name in ipairs({ "right", "wrong", "unchecked" }) do
    local part = sample.value[sample.outcome:eq(({ 1, -1, 0 })[i])]
    add(part, { name = ("%s (%d)"):format(name, #part), style = "area", colour = palette.colour(i) })
  end
  -- A wrapped rule's threshold need not be on the indicator of the rule around it.
  local threshold_fits = sample.is_confidence or not options["rule.base"]
  for i, name in ipairs(chart.series[1] and MARKED or {}) do
    local at = curves.last_logged(history, name)
    if #at > 0 and (name ~= "threshold" or (#at == 1 and threshold_fits)) then
      table.insert(chart.series, {
        name = #at == 1 and ("%s %.3g"):format(name, at[1]) or name,
        x = finite(chart.place(constructors.tensor(at))):tolist(),
        style = "vertical",
        colour = palette.MARKS[i],
        dash = i,
      })
    end
  end
  return chart
end

---How the density moved during the run.
---@param samples hm.IndicatorSample[]
---@return hm.Chart
function densities.over_time(samples)
  local shown, values, count = {}, {}, math.min(#samples, #palette.TIMES)
  for i = 1, count do
    shown[i] = samples[math.floor(1.5 + (#samples - 1) * (i - 1) / math.max(count - 1, 1))]
    values[i] = shown[i].value
  end
  local chart, add = start_chart(joining.cat(values), samples[#samples])
  chart.title = chart.title .. " over the run"
  for i, sample in ipairs(count > 1 and shown or {}) do
    add(sample.value, { name = "step " .. sample.step, colour = palette.TIMES[#palette.TIMES - count + i] })
  end
  return chart
end

return densities
