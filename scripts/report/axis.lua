-- The range of some values, and round numbers to mark along it.
local text = require("halfmoon.report.text")

---@class hm.Axis
---@field low number
---@field high number
---@field ticks { value: number, text: string }[]
local Axis = {}
Axis.__index = Axis

local LARGEST = 1e300 -- so that a range's width is finite

---The least and the greatest finite value under `keys` of each series.
---@param series table[]
---@param keys string[]
---@return number? low
---@return number? high
function Axis.extent(series, keys)
  local low, high
  for _, one in ipairs(series) do
    for _, key in ipairs(keys) do
      for _, value in ipairs(one[key] or {}) do
        if text.is_finite(value) then
          low, high = math.min(low or value, value), math.max(high or value, value)
        end
      end
    end
  end
  return low, high
end

---The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
---@return number
local function round_step(least)
  local power = 10 ^ math.floor(math.log10(least))
  local leading = least / power - 1e-9
  return power * (leading <= 1 and 1 or leading <= 2 and 2 or leading <= 5 and 5 or 10)
end

---@param low? number
---@param high? number
---@param options { intervals: integer, whole: boolean?, padded: boolean? } `padded` ends on ticks
---@return hm.Axis
function Axis.new(low, high, options)
  low, high =
    math.min(math.max(low or 0, -LARGEST), LARGEST), math.min(math.max(high or 1, -LARGEST), LARGEST)
  local size = math.max(math.abs(low), math.abs(high))
  if high - low <= math.max(size * 1e-6, 1 / LARGEST) then
    local margin = (options.whole or size <= 1 / LARGEST) and math.max(1, size * 1e-6) or size / 20
    low, high = low - margin, high + margin
  end
  local step = math.max(round_step((high - low) / options.intervals), options.whole and 1 or 0)
  local first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
  if options.padded then
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    low, high = first * step, last * step
  end
  local exponent = math.floor(math.log10(step) + 1e-9)
  local format = (size < 1e7 and exponent > -6) and ("%%.%df"):format(math.max(-exponent, 0)) or "%.8g"
  local ticks = {}
  for i = first, last do
    local value = i == 0 and 0 or i * step -- never -0
    ticks[#ticks + 1] = { value = value, text = format:format(value) }
  end
  return setmetatable({ low = low, high = high, ticks = ticks }, Axis)
end

---Where `value` lies, when the axis runs from `start` to `finish`.
---@param value number
---@param start number
---@param finish number
---@return number
function Axis:place(value, start, finish)
  return start + (finish - start) * math.min(math.max((value - self.low) / (self.high - self.low), 0), 1)
end

---The two axes of a chart.
---@param chart hm.Chart
---@param across integer the most intervals
---@param up integer
---@return hm.Axis x
---@return hm.Axis y
function Axis.of_chart(chart, across, up)
  local left, right = Axis.extent(chart.series, { "x" })
  local bottom, top = Axis.extent({ { y = chart.y_includes }, unpack(chart.series) }, { "y", "low", "high" })
  local x = Axis.new(left, right, { intervals = across, whole = chart.whole_x })
  x.ticks = chart.x_ticks or x.ticks
  return x, Axis.new(bottom, top, { intervals = up, padded = true })
end

return Axis
