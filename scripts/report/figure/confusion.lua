-- A confusion matrix, shaded by each cell's share of its true class.
-- chart.classes are the names, and chart.counts[truth][label] the cells that are not 0.
local names = require("halfmoon.engine.names")
local palette = require("halfmoon.report.palette")
local Picture = require("halfmoon.report.picture")

local WIDEST_NAME, LARGEST_CELL, LINE = 110, 90, 14

---@param picture hm.Picture
local function draw_cells(picture, counts, left, top, cell)
  for _, truth in ipairs(names.sorted(counts)) do
    local total = 0
    for _, count in pairs(counts[truth]) do
      total = total + count
    end
    for _, label in ipairs(names.sorted(counts[truth])) do
      local count, x, y = counts[truth][label], left + (label - 1) * cell, top + (truth - 1) * cell
      local depth = math.sqrt(count / total) -- the root lets rare mistakes show
      picture:box(x, y, math.max(cell, 1), math.max(cell, 1), { fill = palette.shade(depth) })
      local style =
        { anchor = 0.5, size = math.min(12, cell / 2), fill = depth > 0.58 and palette.PAPER or palette.INK }
      if style.size >= 7 and Picture.measure(tostring(count), style) <= cell then
        picture:text(count, x + cell / 2, y + cell / 2, style)
      end
    end
  end
end

---@param picture hm.Picture
---@param chart hm.Chart
---@return number bottom
return function(picture, chart)
  local count, labels, widest = #chart.classes, {}, 0
  local left, right = Picture.MARGIN + 24, picture.width - 2 * Picture.MARGIN
  local every = math.ceil(LINE * count / (right - left - WIDEST_NAME))
  for class = 1, count, every do
    labels[class] = Picture.fit(chart.classes[class], WIDEST_NAME)
    widest = math.max(widest, Picture.measure(labels[class]))
  end
  local cell = math.min((right - left - widest) / count, LARGEST_CELL)
  local side, top, upright = cell * count, picture.height + 4, widest > cell * every - 4
  local spare = (right - left - widest - side) / 2
  picture:text("true class", left + spare - 19, top + side / 2, { anchor = 0.5, upright = true })
  left = left + spare + widest

  draw_cells(picture, chart.counts, left, top, cell)
  picture:box(left, top, side, side, { stroke = palette.FAINT })
  for class = 1, count, every do
    local middle = (class - 0.5) * cell
    picture:path({ left - 3, top + middle, left, top + middle }, { stroke = palette.FAINT })
    picture:path({ left + middle, top + side, left + middle, top + side + 3 }, { stroke = palette.FAINT })
    picture:text(labels[class], left - 6, top + middle, { anchor = 1 })
    picture:text(
      labels[class],
      left + middle,
      top + side + (upright and 6 or 12),
      { anchor = upright and 1 or 0.5, upright = upright }
    )
  end
  local bottom = top + side + 18 + (upright and widest or 12)
  picture:text("predicted class", left + side / 2, bottom, { anchor = 0.5 })
  return bottom + 6
end
