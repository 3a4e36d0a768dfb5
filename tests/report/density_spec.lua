local hm = require("halfmoon")
local settings = require("halfmoon.engine.settings")
local support = require("tests.support")

describe("hm.kde", function()
  local golden = support.golden("kde")

  it("matches SciPy under both rules and a fixed bandwidth", function()
    assert.equal(3, #golden.cases)
    for _, case in ipairs(golden.cases) do
      local density, bandwidth =
        hm.kde(golden.x, golden.grid, type(case.bw_method) == "string" and case.bw_method or case.bandwidth)
      support.close(bandwidth, case.bandwidth, 1e-9)
      support.close(density, case.density, 1e-9)
    end
  end)

  it("gives a tensor for a tensor", function()
    local density = hm.kde(hm.tensor(golden.x), hm.tensor({ golden.grid }))
    assert.same({ 1, #golden.grid }, density.shape)
    support.close(density[1], golden.cases[1].density)
  end)

  it("says what is wrong with its input", function()
    support.fails("value 2 is nan", hm.kde, { 1, 0 / 0 }, { 0 })
    support.fails("needs two different values", hm.kde, { 0.1, 0.1, 0.1 }, { 0 })
    support.fails("needs at least one value", hm.kde, {}, { 0 }, 1)
    support.fails("above 0, got 0", hm.kde, { 1 }, { 0 }, 0)
    support.fails("did you mean 'scott'", hm.kde, { 1, 2 }, { 0 }, "scot")
  end)
end)

describe("hm.tsne", function()
  local function blobs(count)
    hm.manual_seed(1)
    local blob = (hm.arange(count) % 4 + 1):int()
    return hm.one_hot(blob, 10) * 10 + hm.randn(count, 10), blob
  end

  -- From scikit-learn 1.9.1's _joint_probabilities, _kl_divergence and _gradient_descent.
  it("has scikit-learn's objective, and takes the same steps", function()
    local i = hm.arange(12):unsqueeze(2):float()
    local x, start = i * { 3, 5, 7 } % 11 + i % 2 * 8, (i * { 5, 7 } % 13 - 6) / 4
    support.close(select(2, hm.tsne(x, { start = start, perplexity = 3, iterations = 0 })), 1.324199)
    -- stylua: ignore
    support.close(hm.tsne(x, { start = start, perplexity = 3, iterations = 4 }), {
      { 44.77, 101.319 }, { -26.89, 87.139 }, { 101.697, 40.238 }, { -8.38, 91.788 },
      { -88.816, 8.561 }, { 28.218, 83.509 }, { -68.598, -13.009 }, { 71.897, -22.751 },
      { -20.012, -113.628 }, { -53.115, -57.246 }, { 59.817, -105.312 }, { -41.187, -99.266 },
    }, 1e-3)
  end)

  it("keeps each point nearest to its own cluster, at any scale", function()
    local x, blob = blobs(120)
    for _, scale in ipairs({ 1e-20, 1, 1e20 }) do
      local y = hm.tsne(x * scale)
      local nearest = ((y:unsqueeze(1) - y:unsqueeze(2)):square():sum(3) + hm.eye(120) * 1e9):argmin(2)
      assert.is_true(blob[nearest]:equal(blob))
    end
  end)

  it("depends on its seed alone", function()
    local x = blobs(200)
    local function embed(threads, seed)
      return (settings.with({ threads = threads }, hm.tsne, x, { seed = seed, iterations = 60 }))
    end
    assert.is_true(embed(1, 5):equal(embed(3, 5)))
    assert.is_false(embed(1, 5):equal(embed(1, 6)))
  end)

  it("places identical rows", function()
    assert.equal(1, hm.tsne(hm.ones(20, 3)):isfinite():all():item())
  end)

  it("says what is wrong with its input", function()
    support.fails("must have shape [N, D], got [5]", hm.tsne, hm.ones(5))
    support.fails("needs 2 to 5000 rows, got 5001", hm.tsne, hm.ones(5001, 1))
    support.fails("below the 5 rows", hm.tsne, hm.ones(5, 2), { perplexity = 5 })
    support.fails("did you mean 'perplexity'", hm.tsne, hm.ones(5, 2), { perplexiti = 2 })
  end)
end)
