-- What figures share: a legend, and the scale under a plot.
local palette = require("halfmoon.report.palette")
local Picture = require("halfmoon.report.picture")

local frame = {}
local KEY, GAP, ROW, WIDEST_NAME = 20, 14, 17, 300

---Entries flow from left to right, and the picture's height grows to hold them.
---@param picture hm.Picture
---@param entries { name: string, key: fun(x: number, y: number) }[] `key` draws around its centre
function frame.legend(picture, entries)
  local x = picture.width
  for _, entry in ipairs(entries) do
    local name = Picture.fit(entry.name, WIDEST_NAME)
    local width = KEY + 5 + Picture.measure(name)
    if x + width > picture.width - Picture.MARGIN then
      x, picture.height = Picture.MARGIN, picture.height + ROW
    end
    entry.key(x + KEY / 2, picture.height - ROW / 2)
    picture:text(name, x + KEY + 5, picture.height - ROW / 2)
    x = x + width + GAP
  end
end

---Grid lines, numbers and a label for the horizontal axis of the area `box`.
---@param picture hm.Picture
---@param axis hm.Axis
---@param box { left: number, right: number, top: number, bottom: number }
---@param label? string
---@return number bottom
function frame.scale_below(picture, axis, box, label)
  local free_from = 0
  for _, tick in ipairs(axis.ticks) do
    local x, half = axis:place(tick.value, box.left, box.right), Picture.measure(tick.text) / 2
    picture:path({ x, box.top, x, box.bottom + 4 }, { stroke = palette.GRID })
    if x - half >= free_from and x + half <= picture.width then
      picture:text(tick.text, x, box.bottom + 13, { anchor = 0.5, fill = palette.FAINT })
      free_from = x + half + 8
    end
  end
  picture:path({ box.left, box.bottom, box.right, box.bottom }, { stroke = palette.FAINT })
  if label then
    picture:text(
      Picture.fit(label, box.right - box.left),
      (box.left + box.right) / 2,
      box.bottom + 31,
      { anchor = 0.5 }
    )
  end
  return box.bottom + (label and 37 or 19)
end

return frame
