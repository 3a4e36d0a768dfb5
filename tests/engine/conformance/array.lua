-- Arrays of doubles for the references: elements in row-major order, and a `shape`.
local array = {}

function array.count(shape, first, last)
  local count = 1
  for d = first or 1, last or #shape do
    count = count * shape[d]
  end
  return count
end

-- A copy of a shape with dimension `dim` set to `size`.
function array.resized(shape, dim, size)
  local copy = { unpack(shape) }
  copy[dim] = size
  return copy
end

function array.axis(x, dim)
  return dim > 0 and dim or #x.shape + 1 + dim
end

-- The array whose element at each index (a list of positions) is element(index, position).
function array.build(shape, element)
  local result, index = { shape = shape }, {}
  for d = 1, #shape do
    index[d] = 1
  end
  for i = 1, array.count(shape) do
    result[i] = element(index, i)
    local d = #shape
    while d > 1 and index[d] == shape[d] do
      index[d], d = 1, d - 1
    end
    if d > 0 then
      index[d] = index[d] + 1
    end
  end
  return result
end

-- Where an index falls in x, broadcasting; `position` replaces the index's own along `dim`.
function array.place(x, index, dim, position)
  local place, skipped = 0, #index - #x.shape
  for d, size in ipairs(x.shape) do
    place = place * size + (size == 1 and 0 or (d == dim and position or index[skipped + d]) - 1)
  end
  return place + 1
end

function array.at(x, index, dim, position)
  return x[array.place(x, index, dim, position)]
end

-- The same elements, each passed through `change(value, position)` if it is given.
function array.copy(x, change, shape)
  local result = { shape = shape or x.shape }
  for i = 1, #x do
    result[i] = change and change(x[i], i) or x[i]
  end
  return result
end

function array.broadcast(a, b)
  local shape, dims = {}, math.max(#a, #b)
  for d = 1, dims do
    local size = a[d - dims + #a] or 1
    shape[d] = size == 1 and b[d - dims + #b] or size
  end
  return shape
end

function array.zip(a, b, combine)
  return array.build(array.broadcast(a.shape, b.shape), function(index)
    return combine(array.at(a, index), array.at(b, index))
  end)
end

-- Replaces each line along `dim` with change(line), a list of `length` values (as many by default).
function array.lines(x, dim, change, length)
  dim = array.axis(x, dim)
  local size, inner = x.shape[dim], array.count(x.shape, dim + 1)
  length = length or size
  local result = array.build(array.resized(x.shape, dim, length), function()
    return 0
  end)
  for outer = 0, array.count(x.shape, 1, dim - 1) - 1 do
    for within = 1, inner do
      local line = {}
      for i = 1, size do
        line[i] = x[(outer * size + i - 1) * inner + within]
      end
      line = change(line)
      for i = 1, length do
        result[(outer * length + i - 1) * inner + within] = line[i]
      end
    end
  end
  return result
end

function array.sum(line)
  local total = 0
  for i = 1, #line do
    total = total + line[i]
  end
  return total
end

-- The inner product of row i of a and row j of b, rows being `width` long.
function array.dot(a, i, b, j, width)
  local total = 0
  for d = 1, width do
    total = total + a[(i - 1) * width + d] * b[(j - 1) * width + d]
  end
  return total
end

function array.logsumexp(line)
  local max, total = -math.huge, 0
  for _, value in ipairs(line) do
    max = value > max and value or max
  end
  max = math.abs(max) < math.huge and max or 0
  for _, value in ipairs(line) do
    total = total + math.exp(value - max)
  end
  return max + math.log(total)
end

return array
