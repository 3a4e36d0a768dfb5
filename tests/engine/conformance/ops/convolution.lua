-- Batch norm, convolution and pooling.
local array = require("tests.engine.conformance.array")

local entries = {}

local function batch_norm(x, gain, shift, running, training, momentum, eps, slope)
  local channels = #gain
  local rows, y = #x / math.max(channels, 1), array.copy(x)
  for c = 1, channels do
    local mean, variance = running[c], running[channels + c]
    if training and rows > 0 then
      mean, variance = 0, 0
      for i = c, #x, channels do
        mean = mean + x[i] / rows
      end
      for i = c, #x, channels do
        variance = variance + (x[i] - mean) ^ 2 / rows
      end
      running[c] = running[c] + momentum * (mean - running[c])
      local unbiased = variance * rows / math.max(rows - 1, 1)
      running[channels + c] = running[channels + c] + momentum * (unbiased - running[channels + c])
    end
    for i = c, #x, channels do
      local value = (x[i] - mean) / math.sqrt(variance + eps) * gain[c] + shift[c]
      y[i] = value > 0 and value or value * slope
    end
  end
  return y
end

local function running(channels)
  return { 2, channels, range = { 0.5, 2 } }
end

entries.batch_norm = {
  reference = batch_norm,
  tolerance = 3e-5,
  { { { 7, 3 }, { 3 }, { 3 }, running(3) }, { true, 0.1, 1e-5, 0.1 } },
  { { { 2, 3, 2, 5 }, { 5 }, { 5 }, running(5) }, { true, 1, 0.1, 0 } },
  { { { 4, 300 }, { 300 }, { 300 }, running(300) }, { false, 0.1, 1e-5, 1 } },
  { { { 9, 2 }, { 2 }, { 2 }, running(2) }, { false, 0.1, 1e-5, 0.1 } },
  { { { 1, 4 }, { 4 }, { 4 }, running(4) }, { true, 0.5, 0.1, 1 } },
  { { { 0, 4 }, { 4 }, { 4 }, running(4) }, { true, 0.5, 1e-5, 1 } },
  { { { 6001, 37 }, { 37 }, { 37 }, running(37) }, { true, 0.1, 1e-5, 1 }, tolerance = 3e-4 },
  { { { 50, 3, range = { 498, 502 } }, { 3 }, { 3 }, running(3) }, { true, 0, 1e-5, 1 }, tolerance = 3e-4 },
  { { { 2, 2, values = { 0 / 0, 1, 1, 2 } }, { 2 }, { 2 }, running(2) }, { true, 0.1, 1e-5, 0 } },
  { { { 3 }, { 3 }, { 3 }, running(3) }, { true, 0.1, 1e-5, 1 }, fails = "needs rows of channels" },
  {
    { { 2, 3 }, { 3 }, { 3 }, running(2) },
    { true, 0.1, 1e-5, 1 },
    fails = "'running' must have shape [2, 3]",
  },
  { { { 2, 3 }, { 3 }, { 3 }, running(3) }, { true, 2, 1e-5, 1 }, fails = "'momentum' must be between" },
}

-- Builds the result from `combine(total, pixel, tap, channel)` over each window's pixels inside the image.
local function slide(x, outputs, kernel, stride, padding, start, combine)
  local images, height, width, channels = unpack(x.shape)
  local function positions(side)
    return math.floor((side + 2 * padding - kernel) / stride) + 1
  end
  return array.build({ images, positions(height), positions(width), outputs }, function(index)
    local total = start
    for tap = 0, kernel ^ 2 - 1 do
      local row = (index[2] - 1) * stride + math.floor(tap / kernel) - padding
      local column = (index[3] - 1) * stride + tap % kernel - padding
      if row >= 0 and row < height and column >= 0 and column < width then
        total = combine(total, (((index[1] - 1) * height + row) * width + column) * channels, tap, index[4])
      end
    end
    return total
  end)
end

local function conv2d(x, weight, bias, residual, gain, shift, moments, stride, padding, ...)
  local outputs, channels, kernel = unpack(weight.shape)
  x = gain and batch_norm(x, gain, shift, moments, ...) or x
  local y = slide(x, outputs, kernel, stride, padding, 0, function(total, pixel, tap, k)
    for c = 1, channels do
      total = total + x[pixel + c] * weight[((k - 1) * channels + c - 1) * kernel ^ 2 + tap + 1]
    end
    return total
  end)
  return array.copy(y, function(value, i)
    return value + (bias and bias[(i - 1) % outputs + 1] or 0) + (residual and residual[i] or 0)
  end)
end

local function small(...)
  return { range = { -0.2, 0.2 }, ... }
end

local function plain(x, weight, bias, residual)
  return { x, weight, bias or false, residual or false, false, false, false }
end

local function normalised(x, weight, residual)
  return { x, weight, false, residual or false, { x[4] }, { x[4] }, running(x[4]) }
end

local function attributes(stride, padding, slope, training)
  return { stride, padding, training ~= false, 0.1, 1e-5, slope or 1 }
end

entries.conv2d = {
  reference = conv2d,
  tolerance = 1e-4,
  { plain({ 2, 5, 4, 3 }, { 2, 3, 3, 3 }, { 2 }), attributes(1, 1) },
  { plain({ 1, 7, 6, 1 }, { 5, 1, 3, 3 }, { 5 }, { 1, 3, 2, 5 }), attributes(2, 0) },
  { plain({ 3, 8, 8, 3 }, { 7, 3, 4, 4 }), attributes(4, 0) },
  { plain({ 2, 9, 9, 3 }, small(4, 3, 7, 7)), attributes(2, 3) },
  { plain({ 5, 5, 5, 16 }, small(18, 16, 1, 1)), attributes(2, 0) },
  { plain({ 2, 1, 1, 17 }, small(3, 17, 3, 3)), attributes(1, 1) },
  { plain({ 2, 6, 6, 17 }, small(3, 17, 2, 2)), attributes(3, 1) },
  { normalised({ 2, 3, 3, 2 }, { 3, 2, 3, 3 }, { 2, 3, 3, 3 }), attributes(1, 1, 0.1) },
  { normalised({ 2, 3, 3, 2 }, { 3, 2, 3, 3 }), attributes(2, 1, 0, false) },
  { normalised({ 71, 3, 3, 16 }, small(16, 16, 3, 3), { 71, 3, 3, 16 }), attributes(1, 1) },
  { normalised({ 19, 4, 4, 19 }, small(21, 19, 3, 3)), attributes(2, 1) },
  -- Winograd's: whole tiles, parts of tiles, and several groups and ranges.
  { plain({ 1, 4, 4, 16 }, small(16, 16, 3, 3)), attributes(1, 1) },
  { plain({ 3, 5, 10, 32 }, small(16, 32, 3, 3), { 16 }, { 3, 5, 10, 16 }), attributes(1, 1) },
  { normalised({ 5, 15, 7, 16 }, small(48, 16, 3, 3)), attributes(1, 1, 0.1) },
  { normalised({ 2, 30, 17, 16 }, small(16, 16, 3, 3), { 2, 30, 17, 16 }), attributes(1, 1) },
  { plain({ 1, 4, 5, 128 }, small(16, 128, 3, 3)), attributes(1, 1) },
  { plain({ 0, 4, 4, 3 }, { 2, 3, 3, 3 }, { 2 }), attributes(1, 1) },
  { plain({ 2, 3, 3, 0 }, { 2, 0, 3, 3 }, { 2 }), attributes(1, 0) },
  {
    plain({ 2, 1, 1, 1, values = { 0 / 0, 3e38 } }, { 1, 1, 1, 1, values = { 2 } }),
    attributes(1, 0),
    smooth = false,
  },
  {
    plain({ 2, 3, 4, 4 }, { 2, 3, 3, 3 }),
    attributes(1, 1),
    fails = "does not suit images [B, H, W, C] of shape [2, 3, 4, 4]",
  },
  { plain({ 1, 2, 2, 1 }, { 1, 1, 3, 3 }), attributes(1, 0), fails = "a window of 3 does not suit" },
  { plain({ 1, 4, 4, 1 }, { 1, 1, 3, 3 }), attributes(0, 0), fails = "'stride' must be between" },
  { plain({ 1, 4, 4, 1 }, { 1, 1, 3, 3 }), attributes(1, 3), fails = "'padding' must be between" },
  {
    plain({ 1, 4, 4, 1 }, { 1, 1, 1, 1 }, nil, { 1 }),
    attributes(1, 0),
    fails = "'residual' must have shape",
  },
}

entries.max_pool2d = {
  reference = function(x, kernel, stride, padding)
    return slide(x, x.shape[4], kernel, stride, padding, -math.huge, function(largest, pixel, _, c)
      local value = x[pixel + c]
      return (value > largest or value ~= value) and value or largest
    end)
  end,
  { { { 2, 5, 4, 3 } }, { 3, 2, 1 } },
  { { { 1, 4, 6, 1 } }, { 2, 2, 0 } },
  { { { 0, 4, 4, 2 } }, { 2, 1, 0 } },
  { { { 2, 1, 2, 1, values = { 0 / 0, 1, -3e38, math.huge } } }, { 2, 1, 1 }, smooth = false },
  { { { 4, 4, 2 } }, { 2, 2, 0 }, fails = "'x' must have 4 dimensions" },
}

return entries
