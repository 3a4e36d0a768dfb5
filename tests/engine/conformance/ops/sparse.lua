-- Sums over sparse rows, and the layer of a graph network.
local array = require("tests.engine.conformance.array")
local inputs = require("tests.engine.conformance.inputs")

local whole = inputs.whole
local NONE, SUM, SYMMETRIC = 0, 1, 2
local entries = {}

local function list(values)
  return inputs.of(values, "i32")
end

-- Offsets of rows with the given lengths, repeated `times`.
local function runs(lengths, times)
  local offsets = { 1 }
  for i = 1, #lengths * (times or 1) do
    offsets[i + 1] = offsets[i] + lengths[(i - 1) % #lengths + 1]
  end
  return list(offsets)
end

-- Calls visit(row, column) for each entry.
local function each_entry(offsets, columns, visit)
  for row = 1, #offsets - 1 do
    for entry = offsets[row], offsets[row + 1] - 1 do
      visit(row, columns and columns[entry] or entry)
    end
  end
end

local function zeros(rows, width)
  return array.build({ rows, width }, function()
    return 0
  end)
end

local function add_row(y, to, x, from, weight)
  local width = y.shape[2]
  for c = 1, width do
    y[(to - 1) * width + c] = y[(to - 1) * width + c] + weight * x[(from - 1) * width + c]
  end
end

entries.sparse_sum = {
  reference = function(x, offsets, columns)
    local y = zeros(#offsets - 1, x.shape[2])
    each_entry(offsets, columns, function(row, column)
      add_row(y, row, x, column, 1)
    end)
    return y
  end,
  { { { 4, 3 }, runs({ 2, 0, 3 }), list({ 4, 1, 2, 2, 4 }) } },
  { { { 5, 3 }, runs({ 2, 0, 3 }), false } },
  { { { 0, 3 }, runs({ 0, 0 }), false } },
  { { { 2, 3 }, runs({}), list({}) } },
  { { { 90, 131 }, runs({ 3, 0, 7 }, 200), whole(1, 90, 2000) } },
  { { { 2000, 67 }, runs({ 3, 0, 7 }, 200), false } },
  { { { 4, 3 }, runs({ 2 }), list({ 1, 5 }) }, fails = "column 5 is outside 1..4" },
  { { { 4, 3 }, runs({ 2 }), false }, fails = "'offsets' must run from 1 to 5, got 1 to 3" },
  { { { 4, 3 }, list({ 1, 4, 2, 5 }), false }, fails = "entry 3 of 'offsets' is 2, outside 4..5" },
  { { { 4, 3 }, list({}), false }, fails = "'offsets' is empty" },
  { { { 4 }, runs({ 4 }), false }, fails = "'x' must have 2 dimensions" },
}

entries.sparse_spread = {
  reference = function(x, offsets, columns, rows)
    local y = zeros(rows, x.shape[2])
    each_entry(offsets, columns, function(row, column)
      add_row(y, column, x, row, 1)
    end)
    return y
  end,
  { { { 3, 3 }, runs({ 2, 0, 3 }), list({ 4, 1, 2, 2, 4 }) }, { 5 } },
  { { { 3, 2 }, runs({ 2, 0, 3 }), false }, { 5 } },
  { { { 0, 2 }, runs({}), list({}) }, { 2 } },
  { { { 600, 131 }, runs({ 3, 0, 7 }, 200), whole(1, 90, 2000) }, { 90 } },
  { { { 600, 67 }, runs({ 3, 0, 7 }, 200), false }, { 2000 } },
  { { { 1, 3 }, runs({ 2 }), list({ 0, 1 }) }, { 4 }, fails = "column 0 is outside 1..4" },
  { { { 1, 3 }, runs({ 2 }), false }, { 1 }, fails = "'offsets' must run from 1 to 2" },
  { { { 2, 3 }, runs({ 2 }), false }, { 2 }, fails = "'offsets' must have shape [3], got [2]" },
}

local function normalised(x, gain, shift, running, training, momentum, eps, slope)
  local rows, width = unpack(x.shape)
  local y = zeros(rows, width)
  for c = 1, width do
    local mean, variance = running[c], running[width + c]
    if training then
      local sum, squares = 0, 0
      for at = c, #x, width do
        sum, squares = sum + x[at], squares + x[at] ^ 2
      end
      running[c] = mean + momentum * (sum / rows - mean)
      mean, squares = sum / rows, squares - sum ^ 2 / rows
      running[width + c] = variance + momentum * (squares / math.max(rows - 1, 1) - variance)
      variance = squares / rows
    end
    for at = c, #x, width do
      local value = (x[at] - mean) / math.sqrt(variance + eps) * gain[c] + shift[c]
      y[at] = value > 0 and value or value * slope
    end
  end
  return y
end

local function mixed(h, offsets, neighbours, mixing)
  local function scale(node)
    return mixing == SYMMETRIC and (offsets[node + 1] - offsets[node] + 1) ^ -0.5 or 1
  end
  local y = zeros(unpack(h.shape))
  for node = 1, h.shape[1] do
    add_row(y, node, h, node, scale(node) ^ 2)
  end
  each_entry(offsets, neighbours, function(node, other)
    add_row(y, node, h, other, scale(node) * scale(other))
  end)
  return y
end

local function graph_layer(x, weight, bias, gain, shift, running, _, offsets, neighbours, mixing, ...)
  local residual, bias_first = ...
  local outputs, width = unpack(weight.shape)
  local u = gain and normalised(x, gain, shift, running, select(3, ...)) or x
  local h = array.build({ x.shape[1], outputs }, function(index)
    return array.dot(u, index[1], weight, index[2], width) + (bias and bias_first and bias[index[2]] or 0)
  end)
  return array.copy(mixing == NONE and h or mixed(h, offsets, neighbours, mixing), function(value, at)
    value = value + (bias and not bias_first and bias[(at - 1) % outputs + 1] or 0)
    return (value < 0 and 0 or value) + (residual and x[at] or 0)
  end)
end

-- Graphs of the given sizes. Arcs are one-way, and some are loops or repeats.
local function graphs(sizes)
  local offsets, neighbours, first = { 1 }, {}, 1
  for _, size in ipairs(sizes) do
    for node = first, first + size - 1 do
      for k = 1, node % 4 do
        neighbours[#neighbours + 1] = first + (node * 7 + k * k) % size
      end
      offsets[node + 1] = #neighbours + 1
    end
    first = first + size
  end
  return { runs(sizes), list(offsets), list(neighbours), nodes = first - 1 }
end

-- Rounding to bf16 must not carry a value across ReLU's kink, so the bias decides each sign.
local function layer(edges, from, to, how)
  local norm, bound = how.norm or false, 0.7 / from
  local weight = { to, from, range = { -bound, bound } }
  local bias = { to, values = { 3, -3, 2.5 } }
  local row = {
    -- stylua: ignore
    {
      { edges.nodes, from, range = { -1, 1.5 } }, weight, bias,
      norm and { from, range = { 0.5, 1 } }, norm and { from, range = { -0.5, 0.5 } },
      norm and { 2, from, range = { 0.5, 1 } }, edges[1] or false, edges[2] or false, edges[3] or false,
    },
    -- stylua: ignore
    {
      how.mixing or SYMMETRIC, how.residual or false, how.bias_first or false,
      how.training ~= false, 0.1, how.eps or 1e-3, how.slope or 1,
    },
    fails = how.fails,
  }
  for input, about in pairs(how.inputs or {}) do
    row[1][input] = about
  end
  return row
end

local few, many = graphs({ 3, 1, 0, 5 }), graphs({ 30, 1, 17, 421, 0, 2, 95, 96, 97, 40, 0 })
local some = graphs({ 70, 3, 58 })

-- Sums of these are exact in any precision, and never 0, so each node has signs of its own.
local function exact(nodes, from, to)
  return {
    { nodes, from, values = { 1, -1, 0.5, 2, -0.5, -2, 1.5 } },
    { to, from, grid = 1 / 4, range = { -1, 1 } },
    { to, values = { 1 / 16 } },
  }
end

entries.graph_layer = {
  reference = graph_layer,
  tolerance = 5e-5,
  layer(few, 5, 16, {}),
  layer(few, 16, 16, { norm = true, residual = true, bias_first = true }),
  layer(few, 7, 48, { norm = true, training = false }),
  layer(few, 3, 5, { norm = true }),
  layer(few, 3, 16, { norm = true, slope = 0.1 }),
  layer(many, 37, 144, { norm = true }),
  layer(many, 32, 32, { norm = true, residual = true, mixing = SUM, bias_first = true }),
  layer(many, 5, 16, { mixing = SUM, inputs = exact(many.nodes, 5, 16) }),
  layer(some, 128, 128, { norm = true, residual = true }),
  layer(some, 128, 80, { mixing = SUM, inputs = exact(some.nodes, 128, 80) }),
  layer({ nodes = 501 }, 19, 80, { norm = true, mixing = NONE }),
  layer({ nodes = 1 }, 3, 16, { norm = true, mixing = NONE, eps = 1 }),
  layer(
    { nodes = 3 },
    5,
    16,
    { mixing = NONE, inputs = { { 3, 5, range = { 1, 2 } }, { 16, 5, range = { 1, 2 } }, false } }
  ),
  layer({ nodes = 2 }, 1, 16, { mixing = NONE, inputs = { { 2, 1, values = { 0 / 0, 1 } } } }),
  layer(graphs({ 0 }), 3, 16, {}),
  layer({ nodes = 2 }, 3, 16, { fails = "mixing needs 'starts', 'offsets' and 'neighbours'" }),
  layer(few, 3, 16, { residual = true, fails = "'weight' must have shape [3, 3], got [16, 3]" }),
  layer(few, 3, 16, { mixing = 3, fails = "'mixing' must be between" }),
  layer(few, 3, 16, { norm = true, inputs = { [5] = false }, fails = "together" }),
  layer(few, 3, 16, { inputs = { [7] = runs({ 3, 7 }) }, fails = "'starts' must run from 1 to 10" }),
  layer(few, 3, 16, { inputs = { [8] = runs({ 1 }) }, fails = "'offsets' must have shape [10]" }),
  layer({ runs({ 1, 1 }), runs({ 1, 1 }), list({ 1, 1 }), nodes = 2 }, 3, 16, {
    fails = "neighbour 1 is outside graph 2, whose nodes are 2..2",
  }),
}

local function looked_up(rows, codes)
  local y = zeros(#codes, rows.shape[2])
  for node = 1, #codes do
    add_row(y, node, rows, codes[node], 1)
  end
  return y
end

-- Whole numbers and a bias of a half keep plain sums off ReLU's kink, and a large bias the others.
local function lookup(edges, rows, width, mixing, how)
  local bias = { width, values = mixing == SUM and { 0.5 } or { 9, -9, 8 } }
  local codes, skip = how.codes or whole(1, rows, edges.nodes), how.skip or false
  local table = { rows, width, grid = 1, range = { -2, 2 } }
  return { { table, codes, edges[2], edges[3], bias, skip }, { mixing }, fails = how.fails }
end

entries.graph_lookup = {
  reference = function(rows, codes, offsets, neighbours, bias, skip, mixing)
    local added = skip and looked_up(skip, codes)
    return array.copy(mixed(looked_up(rows, codes), offsets, neighbours, mixing), function(value, at)
      return math.max(value + bias[(at - 1) % #bias + 1], 0) + (added and added[at] or 0)
    end)
  end,
  tolerance = 5e-5,
  lookup(few, 3, 16, SYMMETRIC, {}),
  lookup(few, 3, 5, SYMMETRIC, { skip = { 3, 5 } }),
  lookup(many, 7, 144, SYMMETRIC, { skip = { 7, 144 } }),
  lookup(many, 20, 48, SUM, {}),
  lookup(few, 3, 16, NONE, { fails = "'mixing' must be between" }),
  lookup(few, 3, 16, SUM, { skip = { 2, 16 }, fails = "'skip' must have shape [3, 16]" }),
  lookup(few, 3, 16, SUM, { codes = whole(4, 4, few.nodes), fails = "index 4 is outside 1..3" }),
  lookup({ false, runs({ 1 }), list({ 2 }), nodes = 1 }, 3, 16, SUM, { fails = "column 2 is outside 1..1" }),
}

return entries
