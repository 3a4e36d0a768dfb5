-- A chart as terminal text. One series is drawn in braille dots; several get a character each.
local Axis = require("halfmoon.report.axis")
local text = require("halfmoon.report.text")

local MARKERS = { "*", "o", "+", "x", "#", "@", "%", "=", "&", "$", "~", "^" }
local RULES = { vertical = "┊", horizontal = "┈" }
local DOT_BITS = { [0] = { [0] = 1, 2, 4, 64 }, { [0] = 8, 16, 32, 128 } } -- by column, then row

---Calls `dot(column, row)` along a series, on a grid of dots counted from 0 at the top left.
local function trace(series, x, y, columns, rows, dot)
  local function line(c0, r0, c1, r1)
    local steps = math.max(math.ceil(math.max(math.abs(c1 - c0), math.abs(r1 - r0))), 1)
    for i = 0, steps do
      dot(math.floor(c0 + (c1 - c0) * i / steps + 0.5), math.floor(r0 + (r1 - r0) * i / steps + 0.5))
    end
  end
  local last_column, last_row
  for i = 1, #(series.x or series.y) do
    local column = series.x and x:place(series.x[i], 0, columns - 1)
    local row = series.y and text.is_finite(series.y[i]) and y:place(series.y[i], rows - 1, 0)
    if series.style == "vertical" then
      line(column, 0, column, rows - 1)
    elseif series.style == "horizontal" then
      line(0, row, columns - 1, row)
    elseif row then
      line(last_row and last_column or column, last_row or row, column, row)
      local is_bar = series.style == "bars" and series.y[i] > 0
      for filled = math.ceil(last_column or column), is_bar and column or -1 do
        line(filled, row, filled, rows - 1)
      end
    end
    last_column, last_row = column, row
  end
end

---@return table<integer, string> cells by row * width + column
---@return string[] legend
local function draw(chart, x, y, width, height)
  local cells, bits, legend, curves, marked = {}, {}, {}, 0, 0
  for _, series in ipairs(chart.series) do
    curves = curves + (RULES[series.style] and 0 or 1)
  end
  for _, series in ipairs(chart.series) do
    marked = marked + (RULES[series.style] and 0 or 1)
    local marker = RULES[series.style] or curves > 1 and MARKERS[(marked - 1) % #MARKERS + 1]
    trace(series, x, y, 2 * width, 4 * height, function(column, row)
      local at = math.floor(row / 4) * width + math.floor(column / 2)
      bits[at] = bit.bor(bits[at] or 0, marker and 0 or DOT_BITS[column % 2][row % 4])
      -- Series that overlap take turns, so that none is hidden.
      local yields = RULES[series.style] or at % width % curves ~= marked % curves
      cells[at] = yields and cells[at]
        or marker
        or string.char(226, 160 + math.floor(bits[at] / 64), 128 + bits[at] % 64)
    end)
    legend[#legend + 1] = marker and series.name and marker .. " " .. text.shorten(series.name, 30) or nil
  end
  return cells, legend
end

---@param axis hm.Axis
---@param width integer
---@return string rule
---@return string labels
local function bottom_axis(axis, width)
  local rule, labels = {}, ""
  for _, tick in ipairs(axis.ticks) do
    local column = math.floor(axis:place(tick.value, 0.25, width - 0.25))
    local gap = column + 1 - math.floor((#tick.text - 1) / 2) - #labels
    if gap > 0 or labels == "" then
      rule[column + 1], labels = "┬", labels .. (" "):rep(gap) .. tick.text
    end
  end
  for column = 1, width do
    rule[column] = rule[column] or "─"
  end
  return "└" .. table.concat(rule), labels
end

---@param chart hm.Chart
---@param width integer of the plotting area, in characters
---@param height integer
---@return string
return function(chart, width, height)
  local x, y = Axis.of_chart(chart, math.max(width / 9, 2), math.max(height / 3, 2))
  local cells, legend = draw(chart, x, y, width, height)
  local labels, margin = {}, 0
  for _, tick in ipairs(y.ticks) do
    labels[math.floor(y:place(tick.value, height - 0.125, 0.125))] = tick.text
    margin = math.max(margin, #tick.text + 1)
  end
  local lines, indent = { chart.title and text.clean(chart.title) }, (" "):rep(margin)
  for row = 0, height - 1 do
    local line =
      { labels[row] and (" "):rep(margin - 1 - #labels[row]) .. labels[row] .. " ┤" or indent .. "│" }
    for column = 0, width - 1 do
      line[column + 2] = cells[row * width + column] or " "
    end
    lines[#lines + 1] = table.concat(line):gsub(" +$", "")
  end
  local rule, numbers = bottom_axis(x, width)
  lines[#lines + 1] = indent .. rule .. (chart.x_label and " " .. text.clean(chart.x_label) or "")
  lines[#lines + 1] = indent .. numbers
  for i, entry in ipairs(legend) do
    local fits = i > 1 and text.length(lines[#lines] .. entry) + 3 <= margin + width
    lines[#lines + (fits and 0 or 1)] = fits and lines[#lines] .. "   " .. entry or indent .. " " .. entry
  end
  return table.concat(lines, "\n")
end
