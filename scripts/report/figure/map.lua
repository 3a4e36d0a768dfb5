-- Samples in a plane, coloured by class. Few classes get a legend; more are named where they lie.
-- chart.points: { x, y, class, role = "labelled", "wrong" or nil }; a class beyond chart.classes is "other".
local Axis = require("halfmoon.report.axis")
local frame = require("halfmoon.report.figure.frame")
local names = require("halfmoon.engine.names")
local palette = require("halfmoon.report.palette")
local Picture = require("halfmoon.report.picture")

local HEIGHT, MOST_NAMED, OTHER = 380, 30, "#aaaaaa"
-- After circles, for the classes that colour alone does not set apart.
local POLYGONS =
  { { -1, -1, 1, -1, 1, 1, -1, 1 }, { 0, -1.4, 1.3, 1, -1.3, 1 }, { 0, -1.4, 1.4, 0, 0, 1.4, -1.4, 0 } }

---@param picture hm.Picture
local function draw_marker(picture, x, y, role, colour, round)
  if role == "wrong" then
    picture:path(
      { x - 3, y - 3, x + 3, y + 3, x, y, x - 3, y + 3, x + 3, y - 3 },
      { stroke = colour, width = 1.4 }
    )
    return
  end
  local size, corners, points = role and 3.8 or 2.5, POLYGONS[round % (#POLYGONS + 1)], {}
  local shape = { fill = colour, opacity = not role and 0.75 or nil, stroke = role and palette.INK }
  for i, offset in ipairs(corners or {}) do
    points[i] = (i % 2 == 1 and x or y) + 0.9 * size * offset
  end
  if corners then
    shape.points = points
  else
    shape.x, shape.y, shape.radius = x, y, size
  end
  picture:add(shape)
end

---@return string colour
---@return integer round
local function look_of(class, classes)
  if class > #classes then
    return OTHER, 0
  end
  return palette.colour(class)
end

---@param picture hm.Picture
local function draw_legend(picture, chart, named_in_place)
  local entries, present = {}, {}
  local function add(name, role, colour)
    local function key(x, y)
      draw_marker(picture, x + 5, y, role, colour, 0)
    end
    entries[#entries + 1] = { name = name, key = key }
  end
  for _, point in ipairs(chart.points) do
    present[point.class], present[point.role or ""] = true, true
  end
  for class = named_in_place and #chart.classes + 1 or 1, #chart.classes + 1 do
    if present[class] then
      add(chart.classes[class] or "other", nil, (look_of(class, chart.classes)))
    end
  end
  for _, role in ipairs({ "labelled", "wrong" }) do
    if present[role] then
      add(
        role == "wrong" and "misclassified" or role,
        role,
        role == "wrong" and palette.FAINT or palette.PAPER
      )
    end
  end
  frame.legend(picture, entries)
end

---The place of the member that is nearest to the others, which lies in the class's main cluster.
---@param members number[][]
---@return number[]
local function medoid(members)
  local best, least = members[1], math.huge
  for _, one in ipairs(members) do
    local total = 0
    for _, other in ipairs(members) do
      total = total + math.sqrt((one[1] - other[1]) ^ 2 + (one[2] - other[2]) ^ 2)
    end
    if total < least then
      best, least = one, total
    end
  end
  return best
end

---A name that would cover an earlier one is left out.
---@param picture hm.Picture
local function name_clusters(picture, members, classes)
  local taken, style = {}, { anchor = 0.5, bold = true, size = Picture.TEXT_SIZE }
  for _, class in ipairs(names.sorted(members)) do
    local name, centre = Picture.fit(classes[class] or "other", 100, style), medoid(members[class])
    local half, free = Picture.measure(name, style) / 2 + 3, class <= #classes
    local x, y =
      math.min(math.max(centre[1], Picture.MARGIN + half), picture.width - Picture.MARGIN - half),
      centre[2] - style.size
    for _, other in ipairs(taken) do
      free = free and (math.abs(x - other.x) > half + other.half or math.abs(y - other.y) > style.size + 4)
    end
    if free then
      taken[#taken + 1] = { x = x, y = y, half = half }
      local tag = { fill = palette.PAPER, opacity = 0.85, stroke = (look_of(class, classes)) }
      picture:box(x - half, y - style.size / 2 - 2, 2 * half, style.size + 4, tag)
      picture:text(name, x, y, style)
    end
  end
end

---@param picture hm.Picture
---@param chart hm.Chart
---@return number bottom
return function(picture, chart)
  local named_in_place = select(2, palette.colour(#chart.classes)) > 0
  draw_legend(picture, chart, named_in_place)
  local axes, members, top = {}, {}, picture.height + 6
  for _, key in ipairs({ "x", "y" }) do
    local values = {}
    for i, point in ipairs(chart.points) do
      values[i] = point[key]
    end
    axes[key] = Axis.new(math.min(unpack(values)), math.max(unpack(values)), { intervals = 1 })
  end
  picture:box(Picture.MARGIN, top, picture.width - 2 * Picture.MARGIN, HEIGHT, { stroke = palette.GRID })
  for _, role in ipairs({ false, "wrong", "labelled" }) do
    for _, point in ipairs(chart.points) do
      if (point.role or false) == role then
        local x, y =
          axes.x:place(point.x, 22, picture.width - 22), axes.y:place(point.y, top + HEIGHT - 12, top + 22)
        draw_marker(picture, x, y, point.role, look_of(point.class, chart.classes))
        members[point.class] = members[point.class] or {}
        table.insert(members[point.class], { x, y })
      end
    end
  end
  name_clusters(picture, named_in_place and #chart.classes <= MOST_NAMED and members or {}, chart.classes)
  return top + HEIGHT
end
