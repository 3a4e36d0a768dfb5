-- A picture is a list of shapes, in CSS pixels from the top left, that can be saved in any format.
local cairo = require("halfmoon.engine.cairo")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local palette = require("halfmoon.report.palette")
local svg = require("halfmoon.report.svg")
local text = require("halfmoon.report.text")

---A line or polygon through `points`, a circle of `radius`, `text`, or a square `png` of side `width`.
---@class hm.Shape
---@field points? number[] x, y, x, y, ...
---@field radius? number
---@field text? string
---@field png? string the bytes of a file
---@field x? number
---@field y? number of a text's baseline
---@field fill? string
---@field opacity? number of the fill
---@field stroke? string
---@field width? number of the stroke or the text
---@field dash? number[]
---@field font? string
---@field size? number
---@field bold? boolean
---@field anchor? number the share of a text that lies before x
---@field upright? boolean whether a text reads upwards

---@class hm.Picture
---@field title string
---@field width number
---@field height number so far; what is drawn next goes below
---@field shapes hm.Shape[]
local Picture = { FORMATS = { png = true, svg = true, pdf = true }, MARGIN = 10, TEXT_SIZE = 12 }
Picture.__index = Picture

---A font that has the line's characters, if one is installed.
---@return string
local function font_for(line, bold)
  local beyond_ascii = {}
  for _, code in ipairs(text.code_points(line)) do
    beyond_ascii[#beyond_ascii + 1] = code > 127 and code < 0x110000 and ("%x"):format(code) or nil
  end
  local charset = #beyond_ascii > 0 and ":charset=" .. table.concat(beyond_ascii, " ") or ""
  return "DejaVu Sans,sans-serif:hinting=false" .. (bold and ":bold" or "") .. charset
end

---@param line string
---@param style? hm.Shape
---@return number
function Picture.measure(line, style)
  style = style or {}
  local size, wide = style.size or Picture.TEXT_SIZE, select(2, line:gsub("[\227-\255]", ""))
  -- A browser may have a font for East Asian characters, an em wide, that this machine lacks.
  local elsewhere = wide > 0 and size * (wide + 0.6 * (text.length(line) - wide)) or 0
  return math.max(cairo.text_width(line, font_for(line, style.bold), size), elsewhere)
end

---@param value any
---@param room number
---@param style? hm.Shape
---@return string
function Picture.fit(value, room, style)
  return text.shorten(value, room, function(line)
    return Picture.measure(line, style)
  end)
end

---@param title? string
---@return hm.Picture
function Picture.new(title)
  local self =
    setmetatable({ title = title or "plot", width = 480, height = Picture.MARGIN, shapes = { {} } }, Picture)
  if title then
    local style = { size = 13, bold = true }
    self:text(
      Picture.fit(title, self.width - 2 * Picture.MARGIN, style),
      Picture.MARGIN,
      self.height + 8,
      style
    )
    self.height = self.height + 22
  end
  return self
end

---Ends the picture a margin below `bottom`, and puts paper behind it.
---@param bottom number
---@return hm.Picture self
function Picture:finish(bottom)
  self.height = math.ceil(bottom + Picture.MARGIN)
  self:box(0, 0, self.width, self.height, { fill = palette.PAPER })
  self.shapes[1] = table.remove(self.shapes)
  return self
end

---@param shape hm.Shape
function Picture:add(shape)
  self.shapes[#self.shapes + 1] = shape
end

---@param points number[]
---@param style hm.Shape
function Picture:path(points, style)
  self:add(setmetatable({ points = points }, { __index = style }))
end

---@param style hm.Shape
function Picture:box(x, y, width, height, style)
  self:path({ x, y, x + width, y, x + width, y + height, x, y + height, x, y }, style)
end

---@param value any
---@param x number
---@param y number of the line's middle
---@param style? hm.Shape
function Picture:text(value, x, y, style)
  style = style or {}
  local line, size = text.clean(value), style.size or Picture.TEXT_SIZE
  local font, drop = font_for(line, style.bold), 0.35 * size
  self:add({
    text = line,
    x = x + (style.upright and drop or 0),
    y = y + (style.upright and 0 or drop),
    font = font,
    size = size,
    width = cairo.text_width(line, font, size),
    bold = style.bold,
    upright = style.upright,
    anchor = style.anchor or 0,
    fill = style.fill or palette.INK,
  })
end

---Writes the file whole or not at all, in the format that its name ends in.
---@param path string
function Picture:save(path)
  local format = (path:match("%.(%w+)$") or ""):lower()
  if not Picture.FORMATS[format] then
    errors.wrong_call("%s: a figure's name must end in .png, .svg or .pdf", path)
  end
  files.write(path, format == "svg" and svg(self) .. "\n" or cairo.render(self, format))
end

return Picture
