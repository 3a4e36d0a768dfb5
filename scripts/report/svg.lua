-- A picture as SVG. Cairo's SVG turns text into outlines with clashing ids; here text stays text,
-- which a reader can search and edit, and several pictures can share a page.
local text = require("halfmoon.report.text")

local ANCHORS = { [0.5] = "middle", [1] = "end" }

---@param number number
---@return string
local function short(number)
  return (("%.2f"):format(number):gsub("%.?0+$", ""))
end

---@param value any
---@return string
local function attribute_text(value)
  if type(value) ~= "table" then
    return type(value) == "number" and short(value) or text.escape(value)
  end
  local items = {}
  for i, number in ipairs(value) do
    items[i] = short(number)
  end
  return table.concat(items, " ")
end

---@param name string
---@param attributes any[] name, value, name, ...; a false value is left out
---@param content? string
---@return string
local function element(name, attributes, content)
  local parts = { "<" .. name }
  for i = 1, #attributes, 2 do
    parts[#parts + 1] = attributes[i + 1]
        and (' %s="%s"'):format(attributes[i], attribute_text(attributes[i + 1]))
      or nil
  end
  return table.concat(parts) .. (content and (">%s</%s>"):format(content, name) or "/>")
end

---@param s hm.Shape
---@return string
local function shape_element(s)
  -- stylua: ignore
  if s.text then
    return element("text", {
      "x", s.x, "y", s.y, "fill", s.fill, "font-size", s.size,
      "font-weight", s.bold and "bold" or false, "text-anchor", ANCHORS[s.anchor] or false,
      "transform", s.upright and ("rotate(-90 %s)"):format(attribute_text({ s.x, s.y })) or false,
    }, text.escape(s.text))
  elseif s.png then
    return element("image", {
      "x", s.x, "y", s.y, "width", s.width, "height", s.width,
      "style", "image-rendering: pixelated", "href", text.png_address(s.png),
    })
  end
  -- stylua: ignore
  return element(s.radius and "circle" or s.fill and "polygon" or "polyline", {
    "points", s.points or false, "cx", s.x or false, "cy", s.y or false, "r", s.radius or false,
    "fill", s.fill or "none", "fill-opacity", s.opacity or false,
    "stroke", s.stroke or false, "stroke-width", s.width or false, "stroke-dasharray", s.dash or false,
  })
end

---@param picture hm.Picture
---@return string
return function(picture)
  local parts = { element("title", {}, text.escape(picture.title)) }
  for i, shape in ipairs(picture.shapes) do
    parts[i + 1] = shape_element(shape)
  end
  -- stylua: ignore
  return element("svg", {
    "xmlns", "http://www.w3.org/2000/svg", "role", "img",
    "width", picture.width, "height", picture.height, "viewBox", { 0, 0, picture.width, picture.height },
    "font-family", "DejaVu Sans, Helvetica, Arial, sans-serif", "stroke-linejoin", "round",
  }, table.concat(parts, "\n"))
end
