-- Losses, optimiser updates and the neighbour graph.
local assert = require("luassert")
local array = require("tests.engine.conformance.array")
local inputs = require("tests.engine.conformance.inputs")

local of, whole, INF = inputs.of, inputs.whole, math.huge
local entries = {}

entries.cross_entropy = {
  reference = function(logits, labels)
    local classes = logits.shape[2]
    return array.copy(labels, function(label, i)
      local row = { unpack(logits, (i - 1) * classes + 1, i * classes) }
      return label == 0 and 0 or array.logsumexp(row) - row[label]
    end)
  end,
  { { { 6, 7 }, whole(0, 7, 6) } },
  { { { 3, 1 }, of({ 1, 0, 1 }) } },
  { { { 901, 19 }, whole(0, 19, 901) } },
  { { { 0, 3 }, whole(1, 3, 0) } },
  { { { 6, 4, range = { -500, 500 } }, whole(1, 4, 6) } },
  { { { 4, 2, values = { -INF, 0, -INF, 0, 0 / 0, 0, 0 / 0, INF } }, of({ 1, 2, 2, 0 }) } },
  { { { 1, 3 }, of({ 4 }) }, fails = "label 4 is outside" },
  { { { 2, 3 }, whole(1, 3, 2, 1) }, fails = "'labels' must have shape [2], got [2, 1]" },
}

local function embedding(rows, width)
  return { rows, width, range = { -1 / math.sqrt(width), 1 / math.sqrt(width) } }
end

entries.contrastive = {
  reference = function(z, labels, temperature, negatives_only)
    return array.copy(labels, function(label, i)
      local positives, others = {}, {}
      for j = 1, label > 0 and #labels or 0 do
        if j ~= i and labels[j] > 0 then
          local score = array.dot(z, i, z, j, z.shape[2]) / temperature
          positives[#positives + 1] = labels[j] == label and score or nil
          others[#others + 1] = (labels[j] ~= label or not negatives_only) and score or nil
        end
      end
      return #positives * #others > 0 and array.logsumexp(others) - array.sum(positives) / #positives or 0
    end)
  end,
  { { embedding(7, 5), of({ 1, 2, 0, 1, 3, 2, 1 }, "i32") }, { 0.5, false } },
  { { embedding(7, 5), of({ 1, 2, 0, 1, 3, 2, 1 }) }, { 0.5, true } },
  { { embedding(203, 19), whole(0, 4, 203) }, { 0.07, false } },
  { { embedding(3, 2), of({ 1, 1, 1 }) }, { 0.5, true } },
  { { embedding(3, 2), of({ 0, 2, 0 }) }, { 0.5, false } },
  { { embedding(3, 2), of({ 0, 0, 0 }) }, { 0.5, false } },
  { { { 0, 2 }, whole(1, 1, 0) }, { 0.5, false } },
  { { { 3, 0 }, of({ 1, 1, 2 }) }, { 0.5, false } },
  { { { 9, 3 }, whole(1, 2, 9) }, { 0.01, false }, tolerance = 1e-4 },
  { { { 2, 2 }, of({ 1, 1 }) }, { 0, false }, fails = "'temperature' must be above 0" },
}

local function update(weight, grad, scale, average, average_rate, step)
  return array.copy(weight, function(value, i)
    value = step(value, grad[i] * (scale and scale[1] or 1), i)
    if average then
      average[i] = (1 - average_rate) * average[i] + average_rate * value
    end
    return value
  end)
end

entries.sgd = {
  reference = function(weight, grad, scale, average, velocity, lr, decay, average_rate, momentum, nesterov)
    return update(weight, grad, scale, average, average_rate, function(w, g, i)
      g = g + decay * w
      velocity[i] = momentum * velocity[i] + g
      return w - lr * (nesterov and g + momentum * velocity[i] or velocity[i])
    end)
  end,
  { { { 3, 7 }, { 3, 7 }, false, false, { 3, 7 } }, { 0.1, 0.01, 0, 0.9, false } },
  { { { 33001 }, { 33001 }, {}, { 33001 }, { 33001 } }, { 0.1, 0.01, 0.25, 0.9, true } },
  { { { 0 }, { 0 }, false, false, { 0 } }, { 0.1, 0, 0, 0, false } },
  {
    { { 2 }, { 3 }, false, false, { 2 } },
    { 0.1, 0, 0, 0, false },
    fails = "must have shape [2], got [3]",
  },
  {
    { { 2 }, { 2 }, { 2 }, false, { 2 } },
    { 0.1, 0, 0, 0, false },
    fails = "'scale' must be one number",
  },
  {
    { { 2 }, { 2 }, false, false, whole(0, 0, 2) },
    { 0.1, 0, 0, 0, false },
    fails = "contiguous f32",
  },
}

local function adam(count, extras, step, decoupled, fails)
  local described = {
    { count },
    { count },
    extras and {},
    extras and { count },
    { count },
    { count, range = { 0, 2 } },
  }
  return { described, { 0.1, 0.05, 0.25, 0.9, 0.99, 1e-3, step, decoupled }, fails = fails }
end

entries.adam = {
  reference = function(weight, grad, scale, average, mean, square, ...)
    local lr, decay, average_rate, beta1, beta2, eps, step, decoupled = ...
    return update(weight, grad, scale, average, average_rate, function(w, g, i)
      g, w = decoupled and g or g + decay * w, decoupled and w * (1 - lr * decay) or w
      mean[i], square[i] = beta1 * mean[i] + (1 - beta1) * g, beta2 * square[i] + (1 - beta2) * g * g
      return w - lr * mean[i] / (1 - beta1 ^ step) / (math.sqrt(square[i] / (1 - beta2 ^ step)) + eps)
    end)
  end,
  adam(19, false, 1, false),
  adam(33001, true, 7, true),
  adam(0, true, 1, true),
  adam(2, false, 0, true, "'step' must be above 0"),
}

entries.add_squares = {
  reference = function(total, x)
    return { total[1] + array.dot(x, 1, x, 1, #x), shape = {} }
  end,
  { { {}, { 3, 7 } } },
  { { {}, { 5003, range = { -500, 500 } } } },
  { { {}, { 0 } } },
  { { {}, of(inputs.EXTREMES) } },
  { { { 1 }, { 2 } }, fails = "'total' must have 0 dimensions" },
}

-- Near ties may fall either way, so the scores are compared, not the rows.
local function verify_neighbours(found, z, k)
  local rows, width = unpack(z.shape)
  assert.same({ rows, k }, found.shape)
  for i = 1, rows do
    local best, seen, reach = {}, { [i] = true }, 0
    for j = 1, rows do
      local score, at = array.dot(z, i, z, j, width), #best + 1
      while j ~= i and at > 1 and best[at - 1] < score do
        best[at], at = best[at - 1], at - 1
      end
      best[at], reach = j ~= i and score or nil, math.max(reach, math.abs(score))
      best[k + 1] = nil
    end
    for rank = 1, k do
      local j = found[(i - 1) * k + rank]
      if seen[j] or math.abs(array.dot(z, i, z, j, width) - best[rank]) > 2e-6 * reach then
        error(("row %d is not neighbour %d of row %d"):format(j, rank, i))
      end
      seen[j] = true
    end
  end
end

entries.knn = {
  verify = verify_neighbours,
  gives = "i32",
  { { { 9, 5 } }, { 3 } },
  { { { 2, 1 } }, { 1 } },
  { { { 50, 3 } }, { 49 } },
  { { { 211, 19, range = { -500, 500 } } }, { 17 } },
  { { { 530, 33 } }, { 40 } },
  { { { 100, 2, values = { 0 } } }, { 5 } },
  { { { 0, 2 } }, { 0 } },
  { { { 3, 2 } }, { 3 }, fails = "cannot find 3 other rows in shape [3, 2]" },
  { { { 2, 1, values = { 1, 0 / 0 } } }, { 1 }, fails = "row 2 is not finite" },
}

entries.propagate = {
  -- The series seeds + mu A seeds + (mu A)^2 seeds + ...
  reference = function(seeds, z, neighbours, mu, power)
    local classes, k, edges, degree = seeds.shape[2], neighbours.shape[2], {}, {}
    for e, j in ipairs(neighbours) do
      local i = math.ceil(e / k)
      local weight = i == j and 0 or math.max(array.dot(z, i, z, j, z.shape[2]), 0) ^ power
      if weight > 0 then
        edges[#edges + 1], edges[#edges + 2] = { i, j, weight }, { j, i, weight }
        degree[i], degree[j] = (degree[i] or 0) + weight, (degree[j] or 0) + weight
      end
    end
    local solution = seeds
    for _ = 0, math.log(1e-9) / math.log(mu) do
      local sum = array.copy(seeds)
      for _, edge in ipairs(edges) do
        local i, j = edge[1], edge[2]
        for c = 1, classes do
          local spread = mu * edge[3] / math.sqrt(degree[i] * degree[j]) * solution[(j - 1) * classes + c]
          sum[(i - 1) * classes + c] = sum[(i - 1) * classes + c] + spread
        end
      end
      solution = sum
    end
    return solution
  end,
  tolerance = 1e-4,
  { { { 9, 3 }, { 9, 4 }, whole(1, 9, 9, 3) }, { 0.5, 1 } },
  { { { 30, 9 }, { 30, 4 }, whole(1, 30, 30, 4) }, { 0.9, 3 } },
  { { { 2003, 2 }, { 2003, 3 }, whole(1, 2003, 2003, 5) }, { 0.3, 1 } },
  { { { 5, 2, values = { 0, 1 } }, { 5, 2 }, whole(1, 5, 5, 2) }, { 0.5, 1 } },
  { { { 3, 2 }, { 3, 2 }, whole(1, 3, 3, 0) }, { 0.5, 1 } },
  { { { 0, 2 }, { 0, 2 }, whole(1, 1, 0, 2) }, { 0.5, 1 } },
  { { { 2, 2 }, { 2, 2 }, whole(3, 3, 2, 1) }, { 0.5, 1 }, fails = "neighbour 3 is outside" },
  {
    { { 2, 2 }, { 2, 2 }, whole(1, 2, 2, 1) },
    { 1, 1 },
    fails = "'mu' must be at least 0 and below 1",
  },
  {
    { { 2, 2, values = { INF } }, { 2, 2 }, whole(1, 2, 2, 1) },
    { 0.5, 1 },
    fails = "'seeds' holds inf",
  },
}

return entries
