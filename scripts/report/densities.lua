-- Charts of what a rule judges by: its indicator, or else the confidence.
local constructors = require("halfmoon.engine.constructors")
local curves = require("halfmoon.report.curves")
local density = require("halfmoon.engine.density")
local joining = require("halfmoon.engine.tensor.shape")
local palette = require("halfmoon.report.palette")

local densities = {}
local POINTS, NARROWEST, WIDEST = 161, 0.012, 0.04 -- bandwidths, as shares of the range

---@param values hm.Tensor
---@return hm.Tensor
local function finite(values)
  return values[values:isfinite()]
end

---A function from a name and some of `values` to their density. All share a grid and a bandwidth.
---@param values hm.Tensor
---@return fun(name: string, part: hm.Tensor): hm.Series?
local function estimator(values)
  values = finite(values)
  local low, high = 0, 1
  if #values > 0 and (values:min():item() < 0 or values:max():item() > 1) then
    low, high = values:min():item(), values:max():item()
  end
  local span = math.max(high - low, math.abs(high) * 1e-3)
  local scott = #values > 1 and (values / span):std():item() * #values ^ -0.2 or 0
  local grid, bandwidth =
    constructors.linspace(low, low + span, POINTS), span * math.min(math.max(scott, NARROWEST), WIDEST)
  -- What would spill over an end is folded back in, since confidences pile up against 1.
  local mirrored = joining.stack({ grid, 2 * low - grid, 2 * (low + span) - grid })
  return function(name, part)
    part = finite(part)
    return #part > 0
        and { name = name, x = grid:tolist(), y = density.kde(part, mirrored, bandwidth):sum(1):tolist() }
      or nil
  end
end

---@param sample hm.IndicatorSample
---@return string
local function indicator_name(sample)
  return sample.is_confidence and "confidence" or "indicator"
end

---Upright lines at the latest boundaries, and at a threshold that all classes share.
---@param series hm.Series[] extended
---@param sample hm.IndicatorSample
---@param history table[]
local function add_marks(series, sample, history)
  for i, name in ipairs({ "threshold", "group_boundary", "tau_beta", "tau_gamma" }) do
    local at = curves.last_logged(history, name)
    -- Beside an indicator, the threshold may be a wrapped rule's, which is on confidence.
    if #at > 0 and (name ~= "threshold" or (#at == 1 and sample.is_confidence)) then
      local label = #at == 1 and ("%s %.3g"):format(name, at[1]) or name
      series[#series + 1] = { name = label, x = at, style = "vertical", colour = palette.MARKS[i], dash = i }
    end
  end
end

---The latest density, for right and wrong pseudo-labels apart.
---@param sample hm.IndicatorSample
---@param history table[]
---@return hm.Chart
function densities.latest(sample, history)
  local estimate, series = estimator(sample.value), {}
  for i, name in ipairs({ "right", "wrong", "unchecked" }) do
    local part = sample.value[sample.outcome:eq(({ 1, -1, 0 })[i])]
    local found = estimate(("%s (%d)"):format(name, #part), part)
    if found then
      series[#series + 1], found.style, found.colour = found, "area", palette.colour(i)
    end
  end
  if #series > 0 then
    add_marks(series, sample, history)
  end
  return {
    title = ("Density of the %s at step %d"):format(indicator_name(sample), sample.step),
    x_label = indicator_name(sample),
    y_label = "density",
    y_includes = { 0 },
    series = series,
  }
end

---How the density moved during the run.
---@param samples hm.IndicatorSample[]
---@return hm.Chart
function densities.over_time(samples)
  local last, alike, values, series = samples[#samples], {}, {}, {}
  for _, sample in ipairs(samples) do
    alike[#alike + 1] = sample.is_confidence == last.is_confidence and sample or nil
  end
  local shown, count = {}, math.min(#alike, #palette.TIMES)
  for i = 1, count do
    shown[i] = alike[math.floor(1.5 + (#alike - 1) * (i - 1) / math.max(count - 1, 1))]
    values[i] = shown[i].value
  end
  local estimate = estimator(joining.cat(values))
  for i, sample in ipairs(count > 1 and shown or {}) do
    local found = estimate("step " .. sample.step, sample.value)
    if found then
      series[#series + 1], found.colour = found, palette.TIMES[#palette.TIMES - count + i]
    end
  end
  local name = indicator_name(last)
  return {
    title = ("Density of the %s over the run"):format(name),
    x_label = name,
    y_label = "density",
    y_includes = { 0 },
    series = series,
  }
end

return densities
