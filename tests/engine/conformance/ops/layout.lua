-- Views, copies, and reading and writing by index.
local array = require("tests.engine.conformance.array")
local inputs = require("tests.engine.conformance.inputs")

local of, whole, EXTREMES = inputs.of, inputs.whole, inputs.EXTREMES
local F32, BF16, I32, U8 = 0, 1, 2, 3
local entries = {}

entries.reshape = {
  reference = function(x, shape)
    local sizes = array.copy(shape, function(size)
      return size == -1 and #x / -array.count(shape) or size
    end)
    return array.copy(x, nil, sizes)
  end,
  { { { 3, 4 } }, { { 2, -1, 3 } } },
  { { { 1, 1 } }, { {} } },
  { { { 2, 0 } }, { { 0, 5 } } },
  { { whole(1, 9, 2, 3) }, { { 6 } } },
  { { { 3, 4 } }, { { 5, -1 } }, fails = "cannot turn shape [3, 4] into [5, -1]" },
  { { { 3, 4 } }, { { -1, -1 } }, fails = "negative size" },
  { { { 3, 4 } }, { { 1.5, 8 } }, fails = "whole numbers" },
}

entries.expand = {
  reference = function(x, shape)
    local sizes = array.copy(shape, function(size, d)
      return size == -1 and x.shape[d - #shape + #x.shape] or size
    end)
    return array.build(sizes, function(index)
      return array.at(x, index)
    end)
  end,
  { { { 3, 1 } }, { { 2, -1, 4 } } },
  { { {} }, { { 2, 0 } } },
  { { { 3 } }, { { 4 } }, fails = "cannot expand shape [3] to [4]" },
  { { { 1 } }, { { 2 ^ 30, 2 ^ 30 } }, fails = "too large" },
}

entries.transpose = {
  reference = function(x, a, b)
    a, b = array.axis(x, a), array.axis(x, b)
    return array.build(array.resized(array.resized(x.shape, a, x.shape[b]), b, x.shape[a]), function(index)
      return array.at(x, array.resized(index, a, index[b]), b, index[a])
    end)
  end,
  { { { 2, 3, 4 } }, { 1, -1 } },
  { { { 5, 5 } }, { 2, 1 } },
  { { { 0, 3 } }, { 1, 2 } },
  { { { 2, 3 } }, { 0, 1 }, fails = "no dimension 0 (dimensions count from 1)" },
}

entries.narrow = {
  reference = function(x, dim, first, length)
    return array.lines(x, dim, function(line)
      return { unpack(line, first) }
    end, length)
  end,
  { { { 3, 5, 2 } }, { 2, 2, 3 } },
  { { { 3, 5 } }, { -1, 6, 0 } },
  { { { 4, 2, dtype = "u8" } }, { 1, 3, 2 } },
  { { { 3, 5 } }, { 2, 4, 3 }, fails = "positions 4 to 6 are outside dimension 2 of shape [3, 5]" },
}

entries.squeeze = {
  reference = function(x, dim)
    local shape = { unpack(x.shape) }
    if shape[array.axis(x, dim)] == 1 then
      table.remove(shape, array.axis(x, dim))
    end
    return array.copy(x, nil, shape)
  end,
  { { { 3, 1, 2 } }, { -2 } },
  { { { 3, 2 } }, { 1 } },
  { { {} }, { 1 }, fails = "shape [] has no dimension 1" },
}

entries.unsqueeze = {
  reference = function(x, dim)
    local shape = { unpack(x.shape) }
    table.insert(shape, dim > 0 and dim or #shape + 2 + dim, 1)
    return array.copy(x, nil, shape)
  end,
  { { { 3, 2 } }, { 2 } },
  { { {} }, { -1 } },
  { { { 3 } }, { 3 }, fails = "cannot insert dimension 3 into shape [3]" },
  { { { 1, 1, 1, 1, 1, 1 } }, { 1 }, fails = "at most 6 dimensions" },
}

local LIMITS = { i32 = { -2 ^ 31, 2 ^ 31 - 1 }, u8 = { 0, 255 } }

local function convert(value, dtype)
  local limits = LIMITS[dtype]
  if not limits then
    return inputs.round(value, dtype)
  end
  return value ~= value and 0 or (math.modf(math.min(math.max(value, limits[1]), limits[2])))
end

entries.cast = {
  reference = function(x, code)
    return array.copy(x, function(value)
      return code == F32 and value or convert(value, ({ "bf16", "i32", "u8" })[code])
    end)
  end,
  { { { 3, 7 } }, { F32 }, gives = "f32", widens = true },
  { { { 181, 183 } }, { BF16 }, gives = "bf16", tolerance = 0, smooth = false },
  {
    { of({ 1 + 2 ^ -8, 1 + 3 * 2 ^ -8, 3.4e38, 0 / 0 }) },
    { BF16 },
    gives = "bf16",
    tolerance = 0,
  },
  { { of(EXTREMES) }, { I32 }, gives = "i32", tolerance = 0 },
  { { of(EXTREMES, "bf16") }, { U8 }, gives = "u8" },
  { { whole(-300, 300, 19) }, { U8 }, gives = "u8" },
  { { { 19, dtype = "u8", range = { 0, 255 } } }, { F32 }, gives = "f32" },
  { { { 2 } }, { 4 }, fails = "'dtype' must be between 0 and 3" },
}

entries.to_index = {
  reference = array.copy,
  gives = "i32",
  { { { 2, 3, dtype = "f32", grid = 1 } } },
  { { of({ 1, 1.5 }) }, fails = "whole numbers, got 1.5" },
  { { of({ 0 / 0 }) }, fails = "whole numbers" },
  { { { 2, dtype = "u8" } }, fails = "must be i32 or f32, got u8" },
}

entries.copy = {
  reference = function(x, source)
    return array.zip(x, source, function(_, value)
      return convert(value, x.dtype)
    end)
  end,
  { { { 3, 7 }, { 3, 7 } } },
  { { { 181, 183 }, whole(1, 9, 181, 1) } },
  { { whole(1, 9, 2, 16), of(EXTREMES) } },
  { { { 0, 2 }, { 2 } } },
  { { { 3 }, { 2, 3 } }, fails = "shape [2, 3] does not fit in [3]" },
}

entries.fill = {
  reference = function(x, value)
    return array.copy(x, function()
      return convert(value, x.dtype)
    end)
  end,
  { { { 3, 7 } }, { 0.3 } },
  { { { 9001 } }, { 0 / 0 } },
  { { { 0 } }, { 1 } },
  { { { 7, dtype = "u8" } }, { 300 } },
}

entries.arange = {
  reference = function(x, first, step)
    return array.copy(x, function(_, i)
      return first + (i - 1) * step
    end)
  end,
  { { { 3, 7 } }, { 0.5, -0.25 } },
  { { whole(0, 0, 5) }, { 2 ^ 24, 1 }, tolerance = 0 },
}

entries.cat = {
  reference = function(parts, dim)
    dim = array.axis(parts[1], dim)
    local owner, position = {}, {}
    for _, part in ipairs(parts) do
      for i = 1, part.shape[dim] do
        owner[#owner + 1], position[#owner + 1] = part, i
      end
    end
    return array.build(array.resized(parts[1].shape, dim, #owner), function(index)
      return array.at(owner[index[dim]], index, dim, position[index[dim]])
    end)
  end,
  { { { 2, 3, 2 }, { 2, 0, 2 }, { 2, 1, 2 } }, { 2 } },
  { { { 0, 3 }, { 0, 2 } }, { -1 } },
  { { whole(1, 9, 2), whole(1, 9, 3) }, { 1 } },
  { { whole(1, 9, 2), { 3 }, { 1, dtype = "u8" } }, { 1 }, gives = "f32" },
  { { { 2, 3 }, { 2, 4 } }, { 1 }, fails = "shapes [2, 3] and [2, 4] differ outside dimension 1" },
}

-- The position along `dim` that an index names for the element at `place`.
local function named(index, place, dim)
  return #index.shape == #place and array.at(index, place) or index[place[dim]]
end

local function read(x, index, dim)
  dim = array.axis(x, dim)
  return array.build(array.resized(x.shape, dim, index.shape[dim] or index.shape[1]), function(place)
    return array.at(x, place, dim, named(index, place, dim))
  end)
end

local function write(x, index, source, dim, accumulate)
  local result = array.copy(x)
  dim = array.axis(x, dim)
  array.build(source.shape, function(place, i)
    local at = array.place(x, place, dim, named(index, place, dim))
    result[at] = source[i] + (accumulate and result[at] or 0)
  end)
  return result
end

entries.index_select = {
  reference = read,
  { { { 3, 4, 2 }, whole(1, 4, 7) }, { 2 } },
  { { { 50, 9 }, whole(1, 50, 4001) }, { 1 } },
  { { { 3, 4 }, whole(1, 4, 0) }, { -1 } },
  { { { 3, 4, dtype = "u8" }, of({ 4, 1 }) }, { 2 } },
  { { { 3 }, of({ 1, 0 }) }, { 1 }, fails = "index 0" },
  { { { 0, 2 }, of({ 1 }) }, { 1 }, fails = "index 1" },
  {
    { { 3 }, whole(1, 3, 1, 1) },
    { 1 },
    fails = "'index' must have 1 dimension, got shape [1, 1]",
  },
}

entries.gather = {
  reference = read,
  { { { 3, 4, 2 }, whole(1, 4, 3, 5, 2) }, { 2 } },
  { { { 1501, 5 }, whole(1, 5, 1501, 7) }, { -1 } },
  { { whole(1, 9, 4, 3), whole(1, 4, 0, 3) }, { 1 } },
  { { { 3 }, of({ 4 }) }, { 1 }, fails = "index 4" },
  { { { 3, 4 }, whole(1, 3, 2, 2) }, { 1 }, fails = "must match shape [3, 4] outside dimension 1" },
}

entries.index_put = {
  reference = write,
  { { { 3, 4, 2 }, of({ 4, 1 }, "i32"), { 3, 2, 2 } }, { 2, false } },
  { { { 4, 19 }, whole(1, 4, 9), { 9, 19 } }, { 1, true } },
  { { { 4 }, whole(1, 4, 9), { 9 } }, { 1, false }, smooth = false },
  { { { 4, 2 }, whole(1, 4, 0), { 0, 2 } }, { 1, true } },
  { { { 2, 40, 3 }, whole(1, 40, 50), { 2, 50, 3 } }, { 2, true } },
  { { { 5000 }, whole(1, 5000, 4000), { 4000 } }, { 1, false }, smooth = false }, -- a GPU sorts these
  { { { 200, 13 }, whole(1, 200, 6500), { 6500, 13 } }, { 1, true }, smooth = false },
  { { whole(1, 9, 4), whole(1, 4, 9), whole(1, 9, 9) }, { 1, true } },
  {
    { { 4, dtype = "bf16" }, whole(1, 4, 9), { 9, dtype = "bf16" } },
    { 1, true },
    fails = "sums need f32 or i32",
  },
  { { { 4 }, of({ 5 }), { 1 } }, { 1, false }, fails = "index 5" },
  { { { 0 }, of({ 1 }), { 1 } }, { 1, false }, fails = "is empty" },
  {
    { { 4, 2 }, of({ 1 }), { 2 } },
    { 1, false },
    fails = "'source' must have shape [1, 2], got [2]",
  },
}

entries.scatter = {
  reference = write,
  { { { 3, 4 }, whole(1, 4, 3, 1), { 3, 1 } }, { 2, false } },
  { { { 2, 3, 2 }, whole(1, 3, 2, 7, 2), { 2, 7, 2 } }, { 2, true } },
  { { { 3, 2, dtype = "u8" }, whole(1, 3, 4, 2), { 4, 2, dtype = "u8" } }, { 1, false } },
  { { { 2, 5, 3 }, whole(1, 5, 2, 11, 3), { 2, 11, 3 } }, { 2, true } },
  { { { 4 }, of({ -1 }), { 1 } }, { 1, false }, fails = "index -1" },
}

entries.nonzero = {
  reference = function(mask, count)
    local set = {}
    for i, value in ipairs(mask) do
      set[#set + 1] = value ~= 0 and i or nil
    end
    return array.build({ count }, function(_, i)
      return set[i] or 0
    end)
  end,
  gives = "i32",
  { { { 19, dtype = "u8" } }, { 4 } },
  { { of(EXTREMES) }, { 20 } },
  { { { 2500, dtype = "u8" } }, { 1500 } },
  { { { 0 } }, { 2 } },
  { { { 3 } }, { -1 }, fails = "negative size" },
}

for _, entry in pairs(entries) do
  entry.gives = entry.gives or "same"
end
return entries
