-- A value for each of some named rows, with its interval and the points behind it.
-- chart.series: { name, note?, x = { value }, ends = { low, high }?, points?, colour? }.
local Axis = require("halfmoon.report.axis")
local frame = require("halfmoon.report.figure.frame")
local palette = require("halfmoon.report.palette")
local Picture = require("halfmoon.report.picture")

local ROW = 38

---@param picture hm.Picture
---@param chart hm.Chart
---@return number bottom
return function(picture, chart)
  local rows = chart.series --[[@as table[] ]]
  local low, high = Axis.extent({ { x = chart.x_includes }, unpack(rows) }, { "x", "ends", "points" })
  local axis = Axis.new(low, high, { intervals = 7, padded = true })
  local box = {
    left = 26,
    right = picture.width - 26,
    top = picture.height + 2,
    bottom = picture.height + 6 + ROW * #rows,
  }
  local bottom = frame.scale_below(picture, axis, box, chart.x_label)
  local function at(value)
    return axis:place(value, box.left, box.right)
  end
  if chart.zero then
    picture:path({ at(0), box.top, at(0), box.bottom }, { stroke = palette.INK, dash = palette.DASHES[1] })
  end
  for i, row in ipairs(rows) do
    local y, colour = box.top + ROW * i - 11, row.colour or palette.colour(1)
    local note = row.note and "  " .. row.note or ""
    local label = Picture.fit(row.name, picture.width - 2 * Picture.MARGIN - Picture.measure(note)) .. note
    picture:box(Picture.MARGIN, y - 25, Picture.measure(label) + 2, 16, { fill = palette.PAPER })
    picture:text(label, Picture.MARGIN, y - 17)
    for _, point in ipairs(row.points or {}) do
      picture:path({ at(point), y - 6, at(point), y + 6 }, { stroke = palette.FAINT })
    end
    if row.ends then
      picture:path({ at(row.ends[1]), y, at(row.ends[2]), y }, { stroke = colour, width = 3 })
    end
    picture:add({ x = at(row.x[1]), y = y, radius = 5, fill = colour, stroke = palette.PAPER })
  end
  return bottom
end
