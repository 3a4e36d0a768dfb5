-- A value for each of some named rows, with its interval and the points behind it.
-- chart.series: { name, note, x = { value }, ends = { low, high }?, points?, colour? }.
local Axis = require("halfmoon.report.axis")
local frame = require("halfmoon.report.figure.frame")
local palette = require("halfmoon.report.palette")
local Picture = require("halfmoon.report.picture")

local ROW, STRIP = 38, "#f2f2f2"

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
    local room = picture.width - 2 * Picture.MARGIN
    picture:box(Picture.MARGIN, y - 26, room, 17, { fill = STRIP })
    picture:text(Picture.fit(row.name, room - 20 - Picture.measure(row.note)), Picture.MARGIN + 4, y - 17.5)
    picture:text(row.note, picture.width - Picture.MARGIN - 4, y - 17.5, { anchor = 1 })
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
