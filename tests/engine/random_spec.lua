-- Streams and distributions. Seeds are fixed, and the bounds are about five standard errors wide.
local hm = require("halfmoon")
local ops = require("halfmoon.engine.ops")
local philox = require("tests.engine.conformance.philox")
local random = require("halfmoon.engine.random")
local support = require("tests.support")

local close, N = support.close, 100000

-- Pearson's test that labels 1..n are equally likely.
local function assert_even(labels, n)
  local each = labels:numel() / n
  local counts = labels:bincount(n)
  assert.same({ n, labels:numel() }, { #counts, counts:sum():item() })
  close((((counts - each):square():sum():item() / each) - (n - 1)) / math.sqrt(2 * (n - 1)), 0, 5)
end

local function bins(shares, n)
  return (shares * n):floor():clamp(nil, n - 1):int() + 1
end

describe("Philox", function()
  local ONES = 0xffffffff
  -- From Random123's kat_vectors: counter, key, result.
  local KNOWN = {
    { { 0, 0, 0, 0 }, { 0, 0 }, { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 } },
    {
      { ONES, ONES, ONES, ONES },
      { ONES, ONES },
      { 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd },
    },
    {
      { 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 },
      { 0xa4093822, 0x299f31d0 },
      { 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1 },
    },
  }

  it("gives the published answers in the conformance table's reference", function()
    for _, case in ipairs(KNOWN) do
      assert.same(case[3], philox(case[1], case[2]))
    end
  end)

  it("gives the published answer in the engine", function()
    local drawn = ops.uniform(hm.zeros(4), 0, 0, 0, 0):tolist()
    for i, word in ipairs(KNOWN[1][3]) do
      assert.equal(math.floor(word / 2 ^ 8), drawn[i] * 2 ^ 24)
    end
  end)
end)

describe("streams", function()
  it("repeat under one seed, and move on with each draw", function()
    hm.manual_seed(5)
    local first, second = hm.rand(4), hm.rand(4)
    hm.manual_seed(5)
    assert.is_true(first:equal(hm.rand(4)))
    assert.is_false(first:equal(second))
  end)

  it("are unrelated across seeds, purposes and steps", function()
    local base = random.with(1, "a", 0, hm.randn, N)
    for _, name in ipairs({
      { 2, "a", 0 },
      { -1, "a", 0 },
      { 1, "b", 0 },
      { 1, "aa", 0 },
      { 1, "a", 1 },
    }) do
      close((base * random.with(name[1], name[2], name[3], hm.randn, N)):mean(), 0, 5 / N ^ 0.5)
    end
  end)

  it("do not disturb the stream around them", function()
    hm.manual_seed(5)
    local expected = hm.rand(4)
    hm.manual_seed(5)
    support.fails("negative", random.with, 1, "other", 0, hm.rand, -1)
    close(hm.rand(4), expected, 0)
  end)

  it("give any stretch of a shuffle by itself", function()
    local whole = random.with(1, "order", 0, random.shuffled, 10, 40, 0)
    close(random.with(1, "order", 0, random.shuffled, 10, 15, 17), whole:narrow(1, 18, 15), 0)
    assert.is_false(whole:narrow(1, 1, 10):equal(whole:narrow(1, 11, 10)))
  end)
end)

describe("distributions:", function()
  before_each(function()
    hm.manual_seed(1)
  end)

  it("rand is even, singly and in pairs", function()
    local drawn = bins(hm.rand(N, 2), 10)
    assert_even(drawn:select(2, 1) * 10 - 10 + drawn:select(2, 2), 100)
    assert_even(bins((hm.zeros(N):uniform_(-3, 5) + 3) / 8, 100), 100)
  end)

  it("randn is normal", function()
    for _, x in ipairs({ hm.randn(N), (hm.zeros(N):normal_(2, 3) - 2) / 3 }) do
      assert_even(bins((1 + (x / 2 ^ 0.5):erf()) / 2, 200), 200)
    end
  end)

  it("randint includes both bounds", function()
    assert_even(hm.randint(-3, 3, { N }) + 4, 7)
    assert_even(hm.randint(6, { N }), 6)
  end)

  it("shuffles make every order of a few items equally likely", function()
    local orders = random.shuffled(4, 4 * 24000, 0):reshape(-1, 4) - 1
    local counts = orders:matmul(hm.tensor({ 64, 16, 4, 1 })):bincount()
    counts = counts[counts:gt(0)]
    assert.equal(24, #counts)
    close(((counts - 1000):square():sum():item() / 1000 - 23) / 46 ^ 0.5, 0, 5)
  end)

  it("shuffles put any item in any place, beside any other", function()
    for _, n in ipairs({ 2, 5, 16, 17, 50 }) do
      local orders = random.shuffled(n, n * 20000, 0):reshape(-1, n)
      assert_even((orders + (hm.arange(n) - 1) * n):flatten(), n * n)
      if n > 2 then
        assert_even((orders:select(2, 2) - orders:select(2, 1)) % n, n - 1)
      end
    end
    close({ hm.randperm(0), (hm.randperm(999):sort()) }, { {}, hm.arange(999) }, 0)
  end)

  it("dropout and bernoulli keep the share asked for", function()
    close(
      { hm.dropout(hm.ones(N), 0.2):bool():mean(), hm.full(N, 0.3):bernoulli():mean() },
      { 0.8, 0.3 },
      0.007
    )
  end)

  it("swap noise takes its share of cells, evenly from their own column", function()
    local cells = hm.arange(40):reshape(2, 20):t()
    local noisy = ops.swap_noise(cells, hm.ones(N, "i32"), 1, 0, 0, 0, 0.3) - hm.tensor({ 0, 20 }, "i32")
    local swapped = noisy:ne(1)
    close({ swapped:mean(1), swapped:all(2):mean() }, { { 0.285, 0.285 }, 0.285 ^ 2 }, 0.007)
    assert_even(noisy[swapped] - 1, 19)
  end)
end)
