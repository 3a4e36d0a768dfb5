-- From what a user hands to hm.plot to the series of a chart.
local Axis = require("halfmoon.report.axis")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")
local text = require("halfmoon.report.text")

local values = {}
local MOST_SERIES, MOST_POINTS = 28, 2000

---@param what string
---@param given any
---@return number[]
local function numbers_of(what, given)
  if handles.is_tensor(given) and given:dim() == 1 then
    return given:tolist()
  elseif type(given) ~= "table" then
    local got = handles.is_tensor(given) and "shape " .. given:shape_text() or type(given)
    errors.raise("plot: %s must be a list of numbers or a vector, got %s", what, got)
  end
  local numbers = {}
  for i = 1, table.maxn(given) do
    local value = handles.is_tensor(given[i]) and given[i]:numel() == 1 and given[i]:item() or given[i]
    if type(value) ~= "number" and type(value) ~= "nil" then
      errors.raise("plot: value %d of %s is a %s, not a number", i, what, type(value))
    end
    numbers[i] = value or (0 / 0)
  end
  return numbers
end

---@param given any one series, a table of them by name, or a matrix with one in each column
---@return { name: string?, y: number[] }[]
local function named_lists(given)
  local is_matrix = handles.is_tensor(given) and given:dim() == 2
  if not (is_matrix or (type(given) == "table" and table.maxn(given) == 0)) then
    return { { y = numbers_of("the values", given) } }
  end
  local keys, lists = is_matrix and constructors.arange(given:size(2)):tolist() or names.sorted(given), {}
  if #keys > MOST_SERIES then
    errors.raise("plot: takes at most %d series, got %d", MOST_SERIES, #keys)
  end
  for i, key in ipairs(keys) do
    local one = is_matrix and given:select(2, key) or given[key]
    lists[i] = { name = tostring(key), y = numbers_of(("'%s'"):format(key), one) }
  end
  return lists
end

---@return { name: string?, y: number[] }[]
local function checked_lists(given)
  local lists = named_lists(given)
  for _, list in ipairs(lists) do
    for _, value in ipairs(list.y) do
      if text.is_finite(value) then
        return lists
      end
    end
  end
  return errors.raise("plot: there is no finite value to draw") --[[@as table]]
end

---Keeps the lowest and the highest point of each stretch of a long series, so no spike is lost.
---@return hm.Series
local function thin(name, x, y)
  local series, stretch = { name = name, x = {}, y = {} }, math.ceil(#y / MOST_POINTS)
  for first = 1, #y, math.max(stretch, 1) do
    local low, high = first, first
    for i = first, math.min(first + stretch - 1, #y) do
      low, high =
        (y[i] < y[low] or y[low] ~= y[low]) and i or low, (y[i] > y[high] or y[high] ~= y[high]) and i or high
    end
    for _, i in ipairs({ math.min(low, high), low ~= high and math.max(low, high) or nil }) do
      series.x[#series.x + 1], series.y[#series.y + 1] = x and x[i] or i, y[i]
    end
  end
  return series
end

---@param given any
---@param x? any
---@return hm.Series[]
function values.lines(given, x)
  local places, series = x and numbers_of("'x'", x), {}
  for i, place in ipairs(places or {}) do
    if not text.is_finite(place) then
      errors.raise("plot: value %d of 'x' is %s", i, place)
    end
  end
  for i, list in ipairs(checked_lists(given)) do
    if places and #places ~= #list.y then
      errors.raise("plot: 'x' has %d values, but a series has %d", #places, #list.y)
    end
    series[i] = thin(list.name, places, list.y)
  end
  return series
end

---The outline of each series' counts, over the same equal bins.
---@param given any
---@param bins integer
---@return hm.Series[]
function values.histograms(given, bins)
  local lists, series = checked_lists(given), {}
  local low, high = Axis.extent(lists, { "y" })
  ---@cast low number
  local width = high > low and high / bins - low / bins or 1 / bins
  low = high > low and low or low - 0.5
  for i, list in ipairs(lists) do
    local counts, x, y = {}, { low }, { 0 }
    for _, value in ipairs(list.y) do
      local bin = text.is_finite(value) and math.min(math.floor((value - low) / width) + 1, bins) or 0
      counts[bin] = (counts[bin] or 0) + 1
    end
    for bin = 1, bins do
      x[2 * bin], x[2 * bin + 1] = low + (bin - 1) * width, low + bin * width
      y[2 * bin], y[2 * bin + 1] = counts[bin] or 0, counts[bin] or 0
    end
    x[#x + 1], y[#y + 1] = x[#x], 0
    series[i] = { name = list.name, x = x, y = y, style = #lists == 1 and "bars" or "area" }
  end
  return series
end

return values
