-- Charts of a run's history. A chart is plain data, which a terminal and a picture can both draw.
local names = require("halfmoon.engine.names")
local text = require("halfmoon.report.text")

---@class hm.Series
---@field name? string for the legend
---@field x? number[]
---@field y? number[] NaN leaves a gap
---@field low? number[] with `high`, a band around the line
---@field high? number[]
---@field style? "area"|"bars"|"vertical"|"horizontal" a line by default
---@field colour? string
---@field dash? integer one of the palette's

---@class hm.Chart
---@field kind? "confusion"|"map"|"intervals" lines by default
---@field name? string of its file
---@field title? string
---@field caption? string
---@field x_label? string
---@field y_label? string
---@field whole_x? boolean
---@field x_ticks? { value: number, text: string }[] in place of round numbers
---@field y_includes? number[]
---@field series? hm.Series[]
---@field [string] any what the other kinds need

local curves = {}
local MOST_LINES = 12

---@param history table[]
---@param name string?
---@param read fun(entry: table): any
---@return hm.Series? series nil if it never has a value
function curves.series(history, name, read)
  local series, any = { name = name, x = {}, y = {} }, false
  for i, entry in ipairs(history) do
    local value = read(entry)
    series.x[i], series.y[i] = entry.step, text.is_finite(value) and value or 0 / 0
    any = any or text.is_finite(value)
  end
  return any and series or nil
end

---@param title string
---@param y_label string?
---@param series hm.Series[]
---@return hm.Chart
function curves.chart(title, y_label, series)
  return { title = title, x_label = "step", whole_x = true, y_label = y_label, series = series }
end

---The numbers of a logged value, with NaN where JSON had null.
---@param value any
---@param into? number[]
---@return number[]
function curves.numbers(value, into)
  into = into or {}
  for i = 1, type(value) == "table" and table.maxn(value) or 0 do
    curves.numbers(value[i], into)
  end
  into[#into + 1] = type(value) ~= "table" and (type(value) == "number" and value or 0 / 0) or nil
  return into
end

---@param values number[]
---@param share number
---@return number?
local function quantile(values, share)
  local finite = {}
  for _, value in ipairs(values) do
    finite[#finite + 1] = text.is_finite(value) and value or nil
  end
  table.sort(finite)
  local at = 1 + share * (#finite - 1)
  return finite[1] and (finite[math.floor(at)] + finite[math.ceil(at)]) / 2
end

---A line for each number that `read` gives, or their range if they are too many to tell apart.
---@param history table[]
---@param read fun(entry: table): any
---@param labels string[]|string names, used if there are as many numbers, or a word to put before 1, 2, ...
---@return hm.Series[]
function curves.several(history, read, labels)
  local values, most, series = {}, 0, {}
  for _, entry in ipairs(history) do
    values[entry] = curves.numbers(read(entry))
    most = math.max(most, #values[entry])
  end
  for i = 1, most <= MOST_LINES and most or 0 do
    local name = type(labels) == "string" and labels .. " " .. i
      or #labels == most and labels[i]
      or "value " .. i
    series[#series + 1] = curves.series(history, most > 1 and name or nil, function(entry)
      return values[entry][i]
    end)
  end
  for i, name in ipairs(most > MOST_LINES and { "highest of " .. most, "median", "lowest" } or {}) do
    series[#series + 1] = curves.series(history, name, function(entry)
      return quantile(values[entry], (3 - i) / 2)
    end)
  end
  return series
end

---The keys of `field`, over the whole history.
---@param history table[]
---@param field "logs"|"other_labels"
---@return string[]
function curves.keys(history, field)
  local seen = {}
  for _, entry in ipairs(history) do
    for name in pairs(entry[field] or {}) do
      seen[name] = true
    end
  end
  return names.sorted(seen)
end

---@param history table[]
---@param name string
---@param classes string[]
---@return hm.Chart
function curves.log(history, name, classes)
  local labels = name == "group_boundary" and "boundary" or name:find("^group_") and "group" or classes
  return curves.chart(
    name,
    nil,
    curves.several(history, function(entry)
      return (entry.logs or {})[name]
    end, labels)
  )
end

---@param history table[]
---@param metric string
---@return hm.Chart
function curves.validation(history, metric)
  return curves.chart(
    "Validation " .. metric,
    metric .. " (%)",
    curves.several(history, function(entry)
      return entry.validation
    end, {})
  )
end

---That of the rule's pseudo-labels, and of any others that the method tracks.
---@param history table[]
---@param field "coverage"|"precision"
---@return hm.Series[]
function curves.quality(history, field)
  local series = {
    curves.series(history, field, function(entry)
      return entry[field]
    end),
  }
  for _, name in ipairs(curves.keys(history, "other_labels")) do
    series[#series + 1] = curves.series(history, ("%s, %s"):format(field, name), function(entry)
      return ((entry.other_labels or {})[name] or {})[field]
    end)
  end
  return series
end

---The last finite numbers logged under `name`.
---@param history table[]
---@param name string
---@return number[]
function curves.last_logged(history, name)
  local found = {}
  for i = #history, 1, -1 do
    for _, value in ipairs(curves.numbers((history[i].logs or {})[name])) do
      found[#found + 1] = text.is_finite(value) and value or nil
    end
    if #found > 0 then
      break
    end
  end
  return found
end

return curves
