-- Ops along one dimension.
local array = require("tests.engine.conformance.array")
local inputs = require("tests.engine.conformance.inputs")

local of, whole, EXTREMES, INF = inputs.of, inputs.whole, inputs.EXTREMES, math.huge

local function reduction(of_line)
  return function(x, dim, keepdim)
    local result = array.lines(x, dim, function(line)
      return { of_line(line) }
    end, 1)
    if not keepdim then
      table.remove(result.shape, array.axis(x, dim))
    end
    return result
  end
end

local function above(a, b)
  return a > b or (a ~= a and b == b)
end

local function order(line, descending)
  local positions = array.copy(line, function(_, i)
    return i
  end)
  table.sort(positions, function(i, j)
    if above(line[i], line[j]) or above(line[j], line[i]) then
      return above(line[i], line[j]) == descending
    end
    return i < j
  end)
  return positions
end

local function extreme(sign)
  return reduction(function(line)
    local best = 1
    for i, value in ipairs(line) do
      best = above(sign * value, sign * line[best]) and i or best
    end
    return best
  end)
end

local function shares(finish)
  return function(x, dim)
    return array.lines(x, dim, function(line)
      local total = array.logsumexp(line)
      return array.copy(line, function(value)
        return finish(value - total)
      end)
    end)
  end
end

local entries = {
  sum = { reference = reduction(array.sum) },
  logsumexp = { reference = reduction(array.logsumexp) },
  argmax = { reference = extreme(1), gives = "i32" },
  argmin = { reference = extreme(-1), gives = "i32" },
  softmax = { reference = shares(math.exp) },
  log_softmax = { reference = shares(tonumber) },
  argsort = { gives = "i32" },
  cumsum = {},
}

function entries.argsort.reference(x, dim, descending)
  return array.lines(x, dim, function(line)
    return order(line, descending)
  end)
end

function entries.cumsum.reference(x, dim, reverse)
  return array.lines(x, dim, function(line)
    for i = 2, #line do
      local at = reverse and #line + 1 - i or i
      line[at] = line[at] + line[reverse and at + 1 or at - 1]
    end
    return line
  end)
end

-- The second attribute is keepdim, descending or reverse; the softmaxes have none.
for name, entry in pairs(entries) do
  local needs_values = name == "argmax" or name == "argmin"
  local rows = {
    { { { 5, 7 } }, { -1, false } },
    { { { 3, 4, 2 } }, { 2, true } },
    { { { 1 } }, { 1, false } },
    { { { 0, 3 } }, { 2, false } },
    {
      { { 3, 0 } },
      { 2, true },
      fails = needs_values and "dimension 2 of shape [3, 0] is empty" or nil,
    },
    { { { 301, 67 } }, { 2, true } },
    { { { 2, 9, 1031 } }, { 2, false } },
    { { { 2, 150, 8 } }, { 2, false } },
    { { { 4201, 2 } }, { 1, true }, tolerance = 1e-4 },
    { { { 4, 9, range = { -500, 500 } } }, { 2, false }, tolerance = 1e-4 },
    {
      { { 4, 3, values = { -INF, 0, 1, -INF, -INF, -INF, INF, 0, 1, 0, 0 / 0, 1 } } },
      { 2, false },
    },
    { { { 3, 2, values = { -INF, 0 / 0, -INF, -INF, -INF, INF } } }, { 1, true } },
    { { whole(-3, 3, 3, 70) }, { 2, true }, gives = name == "cumsum" and "i32" or nil },
    { { { 9, dtype = "u8" } }, { 1, false } },
    { { { 2, 3 } }, { 3, false }, fails = "a tensor of shape [2, 3] has no dimension 3" },
    { { { 2, 3 } }, { 1.5, false }, fails = "'dim' must be a whole number" },
  }
  if entry.gives == "i32" then
    rows[#rows + 1] = { { { 3, 55, values = EXTREMES } }, { 2, true } }
    rows[#rows + 1] = { { of({ 0, -0.0, unpack(EXTREMES, 1, 15) }) }, { 1, false } }
    rows[#rows + 1] = { { of({ 2 ^ 24, 2 ^ 24 + 1, -2 ^ 31, 2 ^ 31 - 1, -2 ^ 31 }, "i32") }, { 1, false } }
  end
  for i, row in ipairs(rows) do
    entry[i] = row
  end
end

return entries
