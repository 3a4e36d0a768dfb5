-- Products, norms, attention and the first layers of models for tables.
local array = require("tests.engine.conformance.array")
local elementwise = require("tests.engine.conformance.ops.elementwise")
local inputs = require("tests.engine.conformance.inputs")
local layout = require("tests.engine.conformance.ops.layout")

local whole = inputs.whole
local add, narrow = elementwise.add.reference, layout.narrow.reference
local NONE, RELU, GELU = 0, 1, 2
local entries = {}

entries.matmul = {
  reference = function(a, b)
    local dims_a, dims_b = #a.shape, #b.shape
    local shape = array.broadcast(array.resized(a.shape, dims_a, 1), array.resized(b.shape, dims_b - 1, 1))
    return array.build(shape, function(index)
      local row, column, total = array.place(a, index, dims_a, 1), array.place(b, index, dims_b - 1, 1), 0
      for k = 0, a.shape[dims_a] - 1 do
        total = total + a[row + k] * b[column + k * b.shape[dims_b]]
      end
      return total
    end)
  end,
  tolerance = 3e-5,
  { { { 3, 5 }, { 5, 7 } } },
  { { { 1, 5 }, { 5, 1 } } },
  { { { 5, 1 }, { 1, 4 } } },
  { { { 2, 1, 3, 4 }, { 3, 4, 2 } } },
  { { { 3, 4 }, { 2, 4, 1 } } },
  { { { 3, 0 }, { 0, 2 } } },
  { { { 0, 3, 2 }, { 2, 4 } } },
  { { { 301, 45 }, { 45, 67 } } },
  { { { 7, 70, 9 }, { 7, 9, 33 } } },
  { { { 3, 2, values = { math.huge, 1, 0 / 0, 1, 1, 1 } }, { 2, 2, values = { 1, 0, 2, 3 } } } },
  { { whole(-9, 9, 2, 3), { 3, 2, dtype = "u8" } } },
  { { { 2, 3 }, { 4, 5 } }, fails = "inner sizes 3 and 4 differ, in shapes [2, 3] and [4, 5]" },
  { { { 3 }, { 3, 2 } }, fails = "needs matrices" },
  { { { 2, 1, 1 }, { 3, 1, 1 } }, fails = "do not broadcast" },
}

local function linear(x, weight, bias, activation)
  local outputs, width = unpack(weight.shape)
  local y = array.build(array.resized(x.shape, #x.shape, outputs), function(index, i)
    return array.dot(x, math.ceil(i / outputs), weight, index[#index], width)
      + (bias and bias[index[#index]] or 0)
  end)
  return activation == NONE and y or elementwise[activation == RELU and "relu" or "gelu"].reference(y)
end

-- Sums of values on this grid are exact in any precision, and an offset keeps them off ReLU's kink.
local function exact(offset, ...)
  return { grid = 1 / 8, offset = offset and 1 / 128 or 0, range = { -1, 1 }, ... }
end

entries.linear = {
  reference = linear,
  tolerance = 3e-5,
  { { { 3, 5 }, { 7, 5 }, { 7 } }, { GELU } },
  { { { 2, 3, 5 }, { 4, 5 }, false }, { NONE } },
  { { { 5 }, { 1, 5 }, { 1 } }, { NONE } },
  { { { 0, 5 }, { 4, 5 }, { 4 } }, { RELU } },
  { { { 3, 0 }, { 4, 0 }, { 4 } }, { GELU } },
  { { { 3, 2 }, { 0, 2 }, { 0 } }, { NONE } },
  { { exact(false, 259, 65), exact(false, 67, 65), exact(true, 67) }, { RELU } },
  { { { 2051, 3 }, { 5, 3 }, { 5 } }, { GELU } },
  { { { 96, 64 }, { 70, 64, range = { -0.2, 0.2 } }, { 70 } }, { GELU } },
  { { { 64, 71 }, { 64, 71, range = { -0.2, 0.2 } }, false }, { NONE } },
  { { { 2, 1, values = { 0 / 0, -math.huge } }, { 2, 1, values = { 1, -1 } }, false }, { RELU } },
  {
    { { 2, 3 }, { 4, 5 }, false },
    { NONE },
    fails = "takes 5 features, but the input has shape [2, 3]",
  },
  { { { 2, 3 }, { 4, 3 }, { 3 } }, { NONE }, fails = "'bias' must have shape [4], got [3]" },
  { { { 2, 3 }, { 4, 3 }, false }, { 3 }, fails = "'activation' must be between" },
}

local function layer_norm(x, weight, bias, eps)
  return array.lines(x, -1, function(line)
    local mean = array.sum(line) / #line
    local centred = array.copy(line, function(value)
      return value - mean
    end)
    local deviation = math.sqrt(array.dot(centred, 1, centred, 1, #line) / #line + eps)
    return array.copy(centred, function(value, i)
      return value / deviation * weight[i] + bias[i]
    end)
  end)
end

entries.layer_norm = {
  reference = layer_norm,
  { { { 3, 7 }, { 7 }, { 7 } }, { 1e-5 } },
  { { { 2, 3, 1 }, { 1 }, { 1 } }, { 0.1 } },
  { { { 0, 4 }, { 4 }, { 4 } }, { 1e-5 } },
  { { { 601, 37 }, { 37 }, { 37 } }, { 1e-5 } },
  { { { 3, 33, range = { 498, 502 } }, { 33 }, { 33 } }, { 1e-5 }, tolerance = 3e-4 },
  { { { 3, 2, values = { 0 / 0, 1, math.huge, 1, 1, 2 } }, { 2 }, { 2 } }, { 1e-5 } },
  { { { 2, 3 }, { 2 }, { 3 } }, { 1e-5 }, fails = "'weight' must have shape [3], got [2]" },
  { { { 2, 3 }, { 3 }, { 3 } }, { 0 }, fails = "'eps' must be above 0" },
}

entries.normalize = {
  reference = function(x, eps)
    return array.lines(x, -1, function(line)
      local length = math.sqrt(array.dot(line, 1, line, 1, #line))
      return array.copy(line, function(value)
        return value / (length < eps and eps or length)
      end)
    end)
  end,
  { { { 3, 7 } }, { 1e-12 } },
  { { { 5, 2 } }, { 1.5 } },
  { { { 1201, 19, range = { -500, 500 } } }, { 1e-12 } },
  { { { 2, 0 } }, { 1e-12 } },
  { { { 3, 2, values = { 0, 0, 0 / 0, 1, math.huge, 1 } } }, { 1e-12 } },
  { { {} }, { 1e-12 }, fails = "needs at least one dimension" },
}

local function attention(q, k, v, heads)
  local queries, tokens, size = q.shape[2], k.shape[2], q.shape[3] / heads
  local result = { shape = q.shape }
  for slice = 1, #q / size do -- one head of one query
    local batch, head, scores = math.ceil(slice / (queries * heads)), (slice - 1) % heads + 1, {}
    local first = (batch - 1) * tokens * heads + head
    for t = 1, tokens do
      scores[t] = array.dot(q, slice, k, first + (t - 1) * heads, size) / math.sqrt(size)
    end
    local total, at = array.logsumexp(scores), #result
    for d = 1, size do
      result[at + d] = 0
    end
    for t = 1, tokens do
      local share, from = math.exp(scores[t] - total), (first - 1 + (t - 1) * heads) * size
      for d = 1, size do
        result[at + d] = result[at + d] + share * v[from + d]
      end
    end
  end
  return result
end

entries.attention = {
  reference = attention,
  { { { 2, 3, 6 }, { 2, 5, 6 }, { 2, 5, 6 } }, { 2 } },
  { { { 9, 17, 12 }, { 9, 17, 12 }, { 9, 17, 12 } }, { 3 } },
  { { { 1, 2, 4, range = { -500, 500 } }, { 1, 3, 4 }, { 1, 3, 4 } }, { 1 }, tolerance = 1e-4 },
  { { { 0, 2, 4 }, { 0, 3, 4 }, { 0, 3, 4 } }, { 4 } },
  { { { 1, 2, 4 }, { 1, 0, 4 }, { 1, 0, 4 } }, { 1 } },
  {
    { { 1, 2, 4 }, { 1, 2, 4 }, { 1, 2, 4 } },
    { 3 },
    fails = "3 heads do not divide the width of shape [1, 2, 4]",
  },
  {
    { { 1, 2, 4 }, { 1, 2, 4 }, { 1, 3, 4 } },
    { 1 },
    fails = "'v' must have shape [1, 2, 4], got [1, 3, 4]",
  },
}

local function self_attention(qkv, heads, first_only)
  local width = qkv.shape[3] / 3
  local q = narrow(narrow(qkv, 2, 1, first_only and 1 or qkv.shape[2]), 3, 1, width)
  return attention(q, narrow(qkv, 3, 1 + width, width), narrow(qkv, 3, 1 + 2 * width, width), heads)
end

entries.self_attention = {
  reference = self_attention,
  { { { 2, 3, 18 } }, { 2, false } },
  { { { 9, 17, 36 } }, { 3, false } },
  { { { 3, 5, 6 } }, { 1, true } },
  { { { 2, 1, 3 } }, { 1, false } },
  { { { 2, 21, 144 } }, { 2, false } }, -- a GPU has kernels for heads of up to 16, 64 and 128
  { { { 1, 131, 24 } }, { 1, false } },
  { { { 1, 131, 216 } }, { 1, true } },
  { { { 1, 3, 6, range = { -30, 30 } } }, { 1, false }, tolerance = 1e-3 },
  { { { 0, 2, 12 } }, { 4, false } },
  { { { 1, 2, 4 } }, { 1, false }, fails = "must have shape [B, T, 3 D]" },
  { { { 1, 2, 12 } }, { 3, false }, fails = "3 heads do not divide" },
}

local function packed(starts, width, heads, first_only, longest, fails)
  local described = { { starts[#starts] - 1, 3 * width }, inputs.of(starts, "i32") }
  return { described, { heads, first_only, longest }, fails = fails }
end

entries.packed_attention = {
  reference = function(qkv, starts, heads, first_only)
    local width, mixed = qkv.shape[2] / 3, {}
    for s = 1, #starts - 1 do
      local tokens = starts[s + 1] - starts[s]
      local alone = array.copy(narrow(qkv, 1, starts[s], tokens), nil, { 1, tokens, 3 * width })
      for _, value in ipairs(self_attention(alone, heads, first_only)) do
        mixed[#mixed + 1] = value
      end
    end
    return array.build({ #mixed / width, width }, function(_, i)
      return mixed[i]
    end)
  end,
  packed({ 1, 4, 5, 10 }, 6, 2, false, 5),
  packed({ 1, 4, 5, 10 }, 6, 3, true, 8),
  packed({ 1, 20, 23 }, 8, 1, false, 19),
  packed({ 1 }, 4, 2, false, 3),
  packed({ 1, 6 }, 4, 2, false, 3, "5 tokens cannot be 1 sequences of 1 to 3"),
  packed({ 1, 3 }, 4, 3, false, 2, "3 heads do not divide"),
}

local function block(rows, tokens, width, hidden, heads, first_only, fields)
  local described =
    { { rows, tokens, width, range = fields and fields.range, values = fields and fields.values } }
  for _, shape in ipairs({
    { width },
    { 3 * width, width },
    { width, width },
    { width },
    { hidden, width },
    { width, hidden },
  }) do
    local bound = shape[2] and 1.5 / math.sqrt(shape[2])
    shape.range = bound and { -bound, bound } or { 0.5, 1.5 }
    described[#described + 1] = shape
    described[#described + 1] = { shape[1], range = { -0.5, 0.5 } }
  end
  return { described, { heads, first_only, 1e-5 }, fails = fields and fields.fails }
end

local function with_values(count, special)
  local values = {}
  for i = 1, count do
    values[i] = special[i] or math.sin(i * i)
  end
  return { values = values }
end

entries.transformer_block = {
  reference = function(x, ...)
    local p = { ... }
    local heads, first_only, eps = unpack(p, 13)
    local queries = first_only and 1 or x.shape[2]
    local qkv = linear(layer_norm(x, p[1], p[2], eps), p[3], p[4], NONE)
    local mixed = self_attention(qkv, heads, first_only)
    x = add(narrow(x, 2, 1, queries), linear(mixed, p[5], p[6], NONE))
    return add(x, linear(linear(layer_norm(x, p[7], p[8], eps), p[9], p[10], GELU), p[11], p[12], NONE))
  end,
  tolerance = 3e-5,
  block(3, 4, 16, 32, 2, false),
  block(1, 1, 16, 16, 4, false),
  block(17, 7, 32, 48, 8, true),
  block(2, 15, 32, 128, 4, false),
  block(1, 29, 48, 16, 4, false),
  block(1, 50, 16, 16, 1, true),
  block(1, 2, 128, 16, 2, false),
  block(261, 2, 16, 16, 2, true),
  block(2, 5, 24, 8, 1, false), -- sizes that a GPU runs layer by layer
  block(2, 65, 8, 8, 1, true),
  block(2, 3, 6, 5, 3, true), -- sizes that no fused kernel takes
  block(0, 3, 16, 16, 2, false),
  block(2, 3, 16, 16, 2, false, { range = { -500, 500 } }),
  block(3, 2, 16, 16, 2, false, with_values(96, { [1] = 0 / 0, [96] = math.huge })), -- row 2 is unharmed
  block(2, 0, 16, 16, 2, false, { fails = "has no tokens" }),
  block(2, 3, 16, 16, 5, false, { fails = "5 heads do not divide" }),
}

entries.embedding_sum = {
  reference = function(x, codes, vocabulary, relu)
    local columns, width = codes.shape[2], x.shape[2]
    return array.build(x.shape, function(index, i)
      local total = x[i]
      for c = 1, columns do
        total = total + vocabulary[(codes[(index[1] - 1) * columns + c] - 1) * width + index[2]]
      end
      return relu and total < 0 and 0 or total
    end)
  end,
  { { { 3, 5 }, whole(1, 4, 3, 2), { 4, 5 } }, { false } },
  { { exact(true, 203, 128), whole(1, 11, 203, 30), exact(false, 11, 128) }, { true } },
  { { { 3, 64 }, whole(1, 4, 3, 2), { 4, 64 } }, { false } },
  { { { 3, 64 }, whole(1, 1, 3, 0), { 0, 64 } }, { true } },
  { { { 0, 64 }, whole(1, 1, 0, 2), { 3, 64 } }, { true } },
  { { { 1, 64, values = inputs.EXTREMES }, whole(1, 1, 1, 1), { 1, 64 } }, { true } },
  { { { 1, 64 }, whole(5, 5, 1, 1), { 4, 64 } }, { true }, fails = "5 is outside" },
  { { { 1, 3 }, whole(0, 0, 1, 1), { 4, 3 } }, { true }, fails = "0 is outside" },
  {
    { { 2, 3 }, whole(1, 1, 1, 1), { 4, 3 } },
    { true },
    fails = "'x' must have shape [1, 3], got [2, 3]",
  },
}

local function tokens(rows, numeric, categorical, width, missing)
  return {
    { rows, numeric },
    { numeric, width },
    whole(1, 5, rows, categorical),
    { 5, width },
    { width },
    { 1 + numeric + categorical, width },
    missing and { rows, numeric, dtype = "u8" },
    missing and { numeric, width },
  }
end

entries.column_tokens = {
  reference = function(numbers, scale, codes, vocabulary, class, position, missing, absent)
    local rows, numeric, width = numbers.shape[1], numbers.shape[2], #class
    return array.build({ rows, position.shape[1], width }, function(index)
      local row, column, d = index[1], index[2] - 1, index[3]
      local value = class[d]
      if column > numeric then
        value = vocabulary[(codes[(row - 1) * codes.shape[2] + column - numeric] - 1) * width + d]
      elseif column > 0 then
        local cell, at = (row - 1) * numeric + column, (column - 1) * width + d
        value = numbers[cell] * scale[at] + (missing and missing[cell] * absent[at] or 0)
      end
      return value + array.at(position, index)
    end)
  end,
  { tokens(3, 2, 3, 5, false) },
  { tokens(401, 3, 2, 19, true) },
  { tokens(3, 0, 2, 4, false) },
  { tokens(3, 2, 0, 4, true) },
  { tokens(0, 2, 2, 4, true) },
  {
    array.resized(tokens(3, 2, 1, 4, true), 8, false),
    fails = "'missing' and 'absent' go together",
  },
  { array.resized(tokens(3, 2, 1, 4, false), 3, whole(6, 6, 3, 1)), fails = "6 is outside" },
  {
    array.resized(tokens(3, 2, 1, 4, false), 6, { 3, 4 }),
    fails = "'position' must have shape [4, 4]",
  },
}

return entries
