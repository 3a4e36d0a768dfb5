-- Random ops, as functions of their streams. random_spec.lua checks the distributions.
local assert = require("luassert")
local array = require("tests.engine.conformance.array")
local inputs = require("tests.engine.conformance.inputs")
local philox = require("tests.engine.conformance.philox")

local whole, WORD = inputs.whole, 2 ^ 32

-- The stream's word for a position, counted from 0, as a share of 2^32.
local function stream(key, step, draw)
  local block, words
  return function(position)
    if block ~= math.floor(position / 4) then
      block = math.floor(position / 4)
      words = philox(
        { block % WORD, math.floor(block / WORD), step, draw },
        { key % WORD, math.floor(key / WORD) }
      )
    end
    return words[position % 4 + 1] / WORD
  end
end

local function uniform(share)
  return share - share % 2 ^ -24
end

-- `element(word, position, value, parameter)` gives each element of the result.
local function each(element)
  return function(x, key, step, draw, first, parameter)
    local word = stream(key, step, draw)
    return array.copy(x, function(value, i)
      return element(word, first + i - 1, value, parameter)
    end)
  end
end

local function at(first, parameter)
  return { 2 ^ 52 + 12345, 2 ^ 32 - 1, 7, first, parameter }
end

local entries = {}

entries.uniform = {
  reference = each(function(word, position)
    return uniform(word(position))
  end),
  tolerance = 0,
  { { { 3, 7 } }, at(0) },
  { { { 20001 } }, at(2 ^ 34 - 1001) },
  { { { 0 } }, at(0) },
  { { { 2 } }, at(-1), fails = "'first' must be between" },
  { { { 2 } }, { 1, 2 ^ 32, 0, 0 }, fails = "'step' must be between" },
}

entries.normal = {
  reference = each(function(word, position)
    local radius = math.sqrt(-2 * math.log(1 - uniform(word(2 * position))))
    return radius * math.cos(2 * math.pi * uniform(word(2 * position + 1)))
  end),
  { { { 3, 7 } }, at(0) },
  { { { 20001 } }, at(3) },
}

entries.randint = {
  reference = each(function(word, position, _, n)
    return 1 + math.floor(word(position) * n)
  end),
  gives = "i32",
  tolerance = 0,
  { { whole(0, 0, 3, 7) }, at(1, 1) },
  { { whole(0, 0, 20001) }, at(2, 1000003) },
  { { whole(0, 0, 2) }, at(0, 0), fails = "'n' must be between 1 and" },
  { { { 2 } }, at(0, 6), fails = "needs i32, got f32" },
}

entries.shuffle = {
  verify = function(result, x, _, _, _, first, n)
    assert.same(x.shape, result.shape)
    local last_pass = {}
    for i, value in ipairs(result) do
      local pass = math.floor((first + i - 1) / n)
      if value < 1 or value > n or last_pass[value] == pass then
        error(("%d is out of place at %d"):format(value, i))
      end
      last_pass[value] = pass
    end
  end,
  gives = "i32",
  { { whole(0, 0, 3, 7) }, at(0, 7) },
  { { whole(0, 0, 3) }, at(0, 1) },
  { { whole(0, 0, 5001) }, at(500, 1025) },
  { { whole(0, 0, 9) }, at(2 ^ 40, 2 ^ 31 - 1) },
}

entries.dropout = {
  reference = each(function(word, position, value, p)
    return uniform(word(position)) < p and 0 or value / (1 - p)
  end),
  { { { 3, 7 } }, at(1, 0.25) },
  { { { 20001 } }, at(0, 0.5) },
  { { { 5 } }, at(0, 0) },
  { { inputs.of(inputs.EXTREMES) }, at(0, 1) },
  { { { 5 } }, at(0, 1.5), fails = "'p' must be between 0 and 1, got 1.5" },
}

entries.swap_noise = {
  reference = function(cells, rows, key, step, draw, first, p)
    local word = stream(key, step, draw)
    return array.build({ #rows, cells.shape[2] }, function(index, i)
      local share = word(first + i - 1)
      return array.at(
        cells,
        index,
        1,
        share < p and 1 + math.floor(share / p * cells.shape[1]) or rows[index[1]]
      )
    end)
  end,
  gives = "same",
  { { { 9, 5 }, whole(1, 9, 7) }, at(3, 0.3) },
  { { whole(1, 2 ^ 30, 50, 37), whole(1, 50, 601) }, at(0, 0.5), tolerance = 0 },
  { { { 9, 5 }, whole(1, 9, 4) }, at(0, 0) },
  { { { 9, 5 }, whole(1, 9, 4) }, at(0, 1) },
  { { { 9, 0 }, whole(1, 9, 4) }, at(0, 1) },
  { { { 2, 2 }, whole(3, 3, 1) }, at(0, 0.5), fails = "row 3 is outside" },
}

return entries
