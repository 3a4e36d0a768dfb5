-- Series over two axes.
local Axis = require("halfmoon.report.axis")
local frame = require("halfmoon.report.figure.frame")
local palette = require("halfmoon.report.palette")
local Picture = require("halfmoon.report.picture")
local text = require("halfmoon.report.text")

local HEIGHT = 210
local TINTS = { area = 0.18, bars = 0.6 }

---@param series hm.Series
---@param index integer
---@return hm.Shape
local function pen_of(series, index)
  local colour, round = palette.colour(index)
  local is_mark = series.style == "vertical" or series.style == "horizontal"
  local dash = series.dash or is_mark and 1 or not series.colour and round
  return {
    stroke = series.colour or colour,
    width = (is_mark or series.style == "bars") and 1.2 or 1.8,
    dash = palette.DASHES[dash],
  }
end

---The stretches of a series in which it has values, as first and last index.
---@param values number[]
---@return integer[][]
local function stretches(values)
  local found = {}
  for i, value in ipairs(values) do
    if text.is_finite(value) and text.is_finite(values[i - 1]) then
      found[#found][2] = i
    elseif text.is_finite(value) then
      found[#found + 1] = { i, i }
    end
  end
  return found
end

---@param at fun(x: number, y: number): number, number
---@return number[]
local function add_points(points, at, xs, ys, first, last)
  for i = first, last, first <= last and 1 or -1 do
    points[#points + 1], points[#points + 2] = at(xs[i], ys[i])
  end
  return points
end

---@param picture hm.Picture
---@param series hm.Series
---@param pen hm.Shape
local function draw_tint(picture, series, pen, at)
  for _, ends in ipairs(stretches(series.low or {})) do
    local band = add_points({}, at, series.x, series.low, ends[1], ends[2])
    picture:path(
      add_points(band, at, series.x, series.high, ends[2], ends[1]),
      { fill = pen.stroke, opacity = 0.13 }
    )
  end
  if TINTS[series.style] then
    local outline = add_points({}, at, series.x, series.y, 1, #series.x)
    add_points(outline, at, { series.x[#series.x], series.x[1] }, { 0, 0 }, 1, 2)
    picture:path(outline, { fill = pen.stroke, opacity = TINTS[series.style] })
  end
end

---@param picture hm.Picture
---@param series hm.Series
---@param pen hm.Shape
local function draw_line(picture, series, pen, at)
  local across = { -math.huge, math.huge }
  for _, value in
    ipairs(series.style == "vertical" and series.x or series.style == "horizontal" and series.y or {})
  do
    picture:path(
      add_points(
        {},
        at,
        series.x and { value, value } or across,
        series.y and { value, value } or across,
        1,
        2
      ),
      pen
    )
  end
  for _, ends in ipairs(series.x and series.y and stretches(series.y) or {}) do
    local points = add_points({}, at, series.x, series.y, ends[1], ends[2])
    if #points == 2 then
      picture:add({ x = points[1], y = points[2], radius = 2.5, fill = pen.stroke })
    else
      picture:path(points, pen)
    end
  end
end

---@param picture hm.Picture
---@param chart hm.Chart
---@return number bottom
return function(picture, chart)
  local pens, entries = {}, {}
  for i, series in ipairs(chart.series) do
    pens[i] = pen_of(series, i)
    local function key(x, y)
      picture:path({ x - 10, y, x + 10, y }, pens[i])
    end
    entries[#entries + 1] = series.name and { name = series.name, key = key } or nil
  end
  frame.legend(picture, entries)

  local x_axis, y_axis = Axis.of_chart(chart, 7, 7)
  local box =
    { left = 0, right = picture.width - 22, top = picture.height + 10, bottom = picture.height + 10 + HEIGHT }
  for _, tick in ipairs(y_axis.ticks) do
    box.left =
      math.max(box.left, Picture.MARGIN + (chart.y_label and 18 or 0) + Picture.measure(tick.text) + 6)
  end
  for _, tick in ipairs(y_axis.ticks) do
    local y = y_axis:place(tick.value, box.bottom, box.top)
    picture:path({ box.left, y, box.right, y }, { stroke = palette.GRID })
    picture:text(tick.text, box.left - 6, y, { anchor = 1, fill = palette.FAINT })
  end
  if chart.y_label then
    picture:text(
      Picture.fit(chart.y_label, HEIGHT),
      Picture.MARGIN + 5,
      box.top + HEIGHT / 2,
      { anchor = 0.5, upright = true }
    )
  end
  local bottom = frame.scale_below(picture, x_axis, box, chart.x_label)

  local function at(x, y)
    return x_axis:place(x, box.left, box.right), y_axis:place(y, box.bottom, box.top)
  end
  for _, draw in ipairs({ draw_tint, draw_line }) do
    for i, series in ipairs(chart.series) do
      draw(picture, series, pens[i], at)
    end
  end
  return bottom
end
