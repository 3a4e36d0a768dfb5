-- hm.plot and run:plot: small plots that show themselves as text.
local braille = require("halfmoon.report.braille")
local curves = require("halfmoon.report.curves")
local densities = require("halfmoon.report.densities")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local series_of = require("halfmoon.report.values")

local terminal = {}

local DEFAULTS = { width = 60, height = 12, title = "", x_label = "", y_label = "", file = "" }
local LIMITS = { width = { 10, 500, whole = true }, height = { 3, 200, whole = true } }
local BINS = 30

---@class hm.Plot
---@field chart hm.Chart
---@field text string
local Plot = {}

function Plot:__tostring()
  return self.text
end

---@param chart hm.Chart
---@param chosen table<string, any>
---@return hm.Plot
local function show(chart, chosen)
  for _, key in ipairs({ "title", "x_label", "y_label" }) do
    chart[key] = chosen[key] ~= "" and chosen[key] or chart[key]
  end
  if chosen.file ~= "" then
    require("halfmoon.report.figure").draw(chart):save(chosen.file)
  end
  return setmetatable({ chart = chart, text = braille(chart, chosen.width, chosen.height) }, Plot)
end

---@param values any a list, a tensor, or a table of these by name
---@param given? table
---@return hm.Plot
function terminal.plot(values, given)
  errors.expect("plot: the options", given or {}, "table")
  given = options.merge(given)
  local x = given.x
  given.x = nil
  local chosen = options.resolve(
    options.merge(DEFAULTS, { histogram = false, bins = BINS }),
    given,
    options.merge(LIMITS, { bins = { 1, 1000, whole = true } })
  )
  if chosen.histogram or given.bins then
    if x then
      errors.wrong_call("plot: a histogram takes no 'x'")
    end
    return show(
      { series = series_of.histograms(values, chosen.bins), y_label = "count", y_includes = { 0 } },
      chosen
    )
  end
  return show({ series = series_of.lines(values, x), whole_x = not x }, chosen)
end

---@param run hm.Run
---@return table<string, fun(): hm.Chart>
local function charts_of(run)
  local history, charts = run.state.history, {}
  for _, name in ipairs(curves.keys(history, "logs")) do
    charts[name] = function()
      return curves.log(history, name, run.data.classes)
    end
  end
  local built_in = {}
  function built_in.validation()
    return curves.validation(history, run.data.metric)
  end
  for _, field in ipairs({ "coverage", "precision" }) do
    built_in[field] = function()
      return curves.chart(("Pseudo-label %s (%%)"):format(field), "%", curves.quality(history, field))
    end
  end
  function built_in.density()
    local sample = run.monitor:sample()
    return sample and densities.latest(sample, history, run.config.overrides.resolved) or { series = {} }
  end
  for name, chart in pairs(built_in) do
    charts["log." .. name], charts[name] = charts[name], chart
  end
  return charts
end

---@param run hm.Run
---@param name? string "validation" by default
---@param given? table as for `plot`
---@return hm.Plot
function terminal.run(run, name, given)
  local chosen, charts = options.resolve(DEFAULTS, given, LIMITS), charts_of(run)
  name = name or "validation"
  local too_early = #run.state.history == 0 and name ~= "density"
  local chart = too_early and { series = {} } or names.pick("curve", charts, name)()
  if #chart.series == 0 then
    errors.raise(
      "there is nothing to plot for '%s': %s",
      name,
      too_early and "curves start at the first evaluation, so train for longer"
        or "this run has no values of it"
    )
  end
  return show(chart, chosen)
end

return terminal
