-- Views of images, written as Pillow describes them. tests/data/views_spec.lua has Pillow's own values.
local array = require("tests.engine.conformance.array")
local inputs = require("tests.engine.conformance.inputs")

local floor, of, whole = math.floor, inputs.of, inputs.whole

-- An image is an array [H, W, C]; here x and y count from 0.
local function at(image, y, x, c)
  return image[(y * image.shape[2] + x) * image.shape[3] + c]
end

local function each(image, level)
  return array.build(image.shape, function(index, i)
    return level(image[i], index[1] - 1, index[2] - 1, index[3])
  end)
end

local function luma(image, y, x)
  if image.shape[3] == 1 then
    return at(image, y, x, 1)
  end
  return floor(
    (19595 * at(image, y, x, 1) + 38470 * at(image, y, x, 2) + 7471 * at(image, y, x, 3)) / 65536 + 0.5
  )
end

-- `dull(image)` gives the levels at factor 0.
local function enhancer(dull)
  return function(image, u)
    local factor, base = (13 + floor(231 * u)) / 256, dull(image)
    return each(image, function(level, ...)
      return floor(factor * level + (1 - factor) * base(level, ...) + 0.5)
    end)
  end
end

-- `remap(sorted)` gives a function of one level, from a channel's levels in order.
local function by_channel(remap)
  return function(image)
    local maps = {}
    for c = 1, image.shape[3] do
      local sorted = {}
      for i = c, #image, image.shape[3] do
        sorted[#sorted + 1] = image[i]
      end
      table.sort(sorted)
      maps[c] = remap(sorted)
    end
    return each(image, function(level, _, _, c)
      return maps[c](level)
    end)
  end
end

-- `matrix(v, height, width)` takes a pixel's centre to its source, for -1 <= v < 1, in 16.16 fixed point.
local function warper(matrix)
  local function fixed(value)
    return floor(value * 65536 + 0.5) / 65536
  end
  return function(image, u)
    local height, width = unpack(image.shape)
    local a, b, c, d, e, f = matrix(2 * u - 1, height, width)
    return each(image, function(_, y, x, channel)
      local column = floor(fixed(a) * x + fixed(b) * y + fixed(c + (a + b) / 2))
      local row = floor(fixed(d) * x + fixed(e) * y + fixed(f + (d + e) / 2))
      return column >= 0 and column < width and row >= 0 and row < height and at(image, row, column, channel)
        or 0
    end)
  end
end

local operations = {}

operations.autocontrast = by_channel(function(sorted)
  local low, high = sorted[1], sorted[#sorted]
  return function(level)
    return high > low and floor(255 * (level - low) / (high - low)) or level
  end
end)

operations.equalize = by_channel(function(sorted)
  local below = {}
  for i = #sorted, 1, -1 do
    below[sorted[i]] = i - 1
  end
  local step = floor(below[sorted[#sorted]] / 255)
  return function(level)
    return step > 0 and math.min(floor((below[level] + floor(step / 2)) / step), 255) or level
  end
end)

operations.brightness = enhancer(function()
  return function()
    return 0
  end
end)

operations.color = enhancer(function(image)
  return function(_, y, x)
    return luma(image, y, x)
  end
end)

operations.contrast = enhancer(function(image)
  local total = array.sum(each(image, function(_, y, x)
    return luma(image, y, x)
  end))
  return function()
    return floor(total / #image + 0.5)
  end
end)

operations.sharpness = enhancer(function(image)
  return function(level, y, x, c)
    if y == 0 or x == 0 or y == image.shape[1] - 1 or x == image.shape[2] - 1 then
      return level
    end
    local total = 4 * level
    for i = 0, 8 do
      total = total + at(image, y - 1 + floor(i / 3), x - 1 + i % 3, c)
    end
    return floor(total / 13 + 0.5)
  end
end)

function operations.identity(image)
  return image
end

function operations.posterize(image, u)
  return each(image, function(level)
    return level - level % 2 ^ (4 - floor(4 * u))
  end)
end

function operations.solarize(image, u)
  return each(image, function(level)
    return level < 256 * u and level or 255 - level
  end)
end

operations.rotate = warper(function(v, height, width)
  local cos, sin, x, y = math.cos(math.rad(30 * v)), math.sin(math.rad(30 * v)), width / 2, height / 2
  return cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y
end)

operations.shear_x = warper(function(v)
  return 1, 0.3 * v, 0, 0, 1, 0
end)

operations.shear_y = warper(function(v)
  return 1, 0, 0, 0.3 * v, 1, 0
end)

operations.translate_x = warper(function(v, _, width)
  return 1, 0, 0.3 * v * width, 0, 1, 0
end)

operations.translate_y = warper(function(v, height)
  return 1, 0, 0, 0, 1, 0.3 * v * height
end)

local NAMES = require("halfmoon.engine.names").sorted(operations)

local function crop_and_flip(image, u, pad, flip, flip_vertical)
  local function source(place, size, offset_draw, is_flipped)
    local moved =
      math.abs((is_flipped and size - 1 - place or place) + floor(offset_draw * (2 * pad + 1)) - pad)
    return size - 1 - math.abs(size - 1 - moved)
  end
  return each(image, function(_, y, x, c)
    local height, width = unpack(image.shape)
    return at(image, source(y, height, u[2], u[4] < flip_vertical), source(x, width, u[1], u[3] < flip), c)
  end)
end

local function cut_out(image, u, largest)
  local height, width, channels = unpack(image.shape)
  local side = u[5] * largest * width
  local left, top = floor(math.max(u[6] * width - side / 2, 0)), floor(math.max(u[7] * height - side / 2, 0))
  return each(image, function(level, y, x, c)
    local inside = x >= left and x <= left + side and y >= top and y <= top + side
    return inside and (channels == 1 and 123 or ({ 125, 123, 114 })[c]) or level
  end)
end

local function view(image, u, pad, flip, flip_vertical, cutout, left_out)
  local allowed = {}
  for i, name in ipairs(NAMES) do
    allowed[#allowed + 1] = floor((left_out or 0) / 2 ^ (i - 1)) % 2 == 0 and name or nil
  end
  image = crop_and_flip(image, u, pad or 0, flip or 0, flip_vertical or 0)
  for i = 8, #u, 2 do
    image = operations[allowed[1 + floor(u[i] * #allowed)] or "identity"](image, u[i + 1])
  end
  return (cutout or 0) > 0 and cut_out(image, u, cutout) or image
end

local function reference(images, rows, scale, shift, draws, ...)
  local shape = { unpack(images.shape, 2) }
  local result, size = { shape = { #rows, unpack(shape) } }, array.count(shape)
  for b, row in ipairs(rows) do
    local image, u = array.build(shape, function(_, i)
      return images[(row - 1) * size + i]
    end), {}
    for i = 1, draws and draws.shape[2] or 0 do
      local draw = array.at(draws, { b, i })
      u[i] = draw > 0 and math.min(draw, 1 - 2 ^ -24) or 0
    end
    for i, level in ipairs(draws and view(image, u, ...) or image) do
      local c = (i - 1) % shape[3] + 1
      result[#result + 1] = level * scale[c] + shift[c]
    end
  end
  return result
end

-- The inputs for `count` views of three images.
local function given(shape, count, drawn_operations, range)
  local images = { dtype = "u8", range = range or { 0, 255 }, 3, unpack(shape) }
  local draws = drawn_operations and { count, 7 + 2 * drawn_operations, range = { 0, 1 } } or false
  return { images, whole(1, 3, count), { shape[3], range = { 0.01, 0.02 } }, { shape[3] }, draws }
end

local function changed(list, place, about)
  list[place] = about
  return list
end

local ALL, SMALL = 2 ^ #NAMES - 1, { 5, 4, 3 }

local augment = {
  reference = reference,
  { given({ 9, 7, 3 }, 4) },
  { given({ 9, 7, 1 }, 12, 0), { 6, 0.5, 0.5 } },
  { given({ 32, 32, 3 }, 20, 3), { 4, 0.5, 0, 0.5 } },
  { given({ 28, 28, 1 }, 30, 3), { 3, 0.5, 0.5, 1 } },
  { given({ 70, 131, 3 }, 2, 14), { 9, 1, 1, 0.5 } },
  { given({ 1, 1, 3 }, 30, 2), { 0, 0.5, 0.5, 0.5 } },
  { given({ 2, 5, 1 }, 30, 2, { 7, 7 }), { 1, 0.5, 0.5, 0.5 } },
  { given(SMALL, 3, 2), { 0, 0, 0, 0, ALL } },
  { given(SMALL, 0, 1) },
  { changed(given(SMALL, 16, 2), 5, { 16, 11, values = inputs.EXTREMES }), { 2, 0.5, 0.5, 0.5 } },
  { changed(given(SMALL, 1), 2, of({ 4 }, "i32")), fails = "row 4 is outside" },
  { changed(given(SMALL, 1), 1, { 3, 5, 4, 3 }), fails = "must be u8 with 1 or 3 channels" },
  { given({ 5, 4, 2 }, 1), fails = "must be u8 with 1 or 3 channels" },
  { changed(given(SMALL, 2), 5, { 2, 8 }), fails = "'draws' must have shape" },
  { given(SMALL, 2, 0), { 4 }, fails = "'pad' must be between 0 and 3" },
}

for i in ipairs(NAMES) do -- each operation alone, in colour and in grey
  local attributes = { 0, 0, 0, 0, ALL - 2 ^ (i - 1) }
  table.insert(augment, { given({ 23, 37, 3 }, 3, 1, { 20, 230 }), attributes })
  table.insert(augment, { given({ 33, 18, 1 }, 3, 1, { 20, 230 }), attributes })
end

return { augment = augment }
