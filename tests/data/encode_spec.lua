local hm = require("halfmoon")
local support = require("tests.support")
local TableFile = require("halfmoon.engine.table")
local tables = require("tests.data.tables")

local function encode(text, training, options)
  local file = TableFile.read({ tables.save("x,c,label\n" .. text) }, {})
  file:parse({})
  local encoding = { label = 3, clip = 5, min_count = 1, max_levels = 100 }
  for key, value in pairs(options or {}) do
    encoding[key] = value
  end
  return file:encode(hm.tensor(training):int(), encoding)
end

describe("encoding a table", function()
  it("standardises by the training rows, and clips", function()
    local rows = encode("1,a,y\n3,b,n\n5,a,y\n1000,b,n\n", { 1, 2 })
    support.close(rows.numbers, { { -1 }, { 1 }, { 3 }, { 5 } })
    assert.is_nil(rows.missing)
  end)

  it("gives the training rows the same features whatever the others hold", function()
    local training = "1,bb,y\n3,cc,n\n8,bb,y\n"
    local one, size = encode(training .. "2,bb,y\n", { 1, 2, 3 })
    local other, other_size = encode(training .. "?,aa,n\n-1e9,aa,y\n", { 1, 2, 3 })
    assert.equal(size, other_size)
    assert.is_nil(other.missing)
    for _, part in ipairs({ "numbers", "codes" }) do
      assert.same({ unpack(one[part]:tolist(), 1, 3) }, { unpack(other[part]:tolist(), 1, 3) })
    end
  end)

  it("puts missing numbers at the mean, and marks them", function()
    local rows = encode("1,a,y\n,a,n\n3,a,y\n", { 1, 2, 3 })
    support.close(rows.numbers, { { -1 }, { 0 }, { 1 } })
    support.close(rows.missing, { { 0 }, { 1 }, { 0 } })
  end)

  it("zeroes a column that is constant in training", function()
    support.close(encode("0.1,a,y\n0.1,a,n\n7,a,y\n", { 1, 2 }).numbers, { { 0 }, { 0 }, { 0 } })
  end)

  it("keeps small differences between large numbers", function()
    local rows = encode("1700000000001,a,y\n1700000000003,a,n\n", { 1, 2 })
    support.close(rows.numbers, { { -1 }, { 1 } })
  end)

  it("gives missing levels one code, and rare or unseen levels another", function()
    local text = "1,a,y\n1,a,y\n1,b,y\n1,,y\n1,c,y\n1,c,y\n"
    for _, options in ipairs({ { min_count = 2 }, { max_levels = 1 } }) do
      local rows, vocabulary = encode(text, { 1, 2, 3, 4 }, options)
      support.close(rows.codes, { { 3 }, { 3 }, { 2 }, { 1 }, { 2 }, { 2 } })
      assert.equal(3, vocabulary)
    end
  end)

  it("gives each column its own codes", function()
    local rows, vocabulary = encode("1,a,y\n2,b,n\n", { 1, 2 }, { label = 1 })
    support.close(rows.codes, { { 3, 8 }, { 4, 7 } })
    assert.equal(8, vocabulary)
    assert.equal(0, rows.numbers:size(2))
  end)

  it("refuses rows and options out of range", function()
    support.fails("row 3 is outside 1..2", encode, "1,a,y\n2,b,n\n", { 3 })
    support.fails("'clip' must be above 0", encode, "1,a,y\n2,b,n\n", { 1 }, { clip = 0 })
  end)
end)
