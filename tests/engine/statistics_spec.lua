local hm = require("halfmoon")
local statistics = require("halfmoon.engine.statistics")
local support = require("tests.support")

local close, fails = support.close, support.fails

describe("auroc", function()
  for _, case in ipairs(support.golden("auroc").cases) do
    it("matches scikit-learn on " .. case.name, function()
      close(hm.auroc(hm.tensor(case.score), hm.tensor(case.y)), case.auc, 1e-9)
    end)
  end

  it("refuses what has no area", function()
    local score = hm.tensor({ 0.2, 0.7 })
    fails("both positive and negative", hm.auroc, score, hm.ones(2))
    fails("must hold 0 or 1, got 2", hm.auroc, score, hm.arange(2))
    fails("score 1 is NaN", hm.auroc, (score - 0.5):sqrt(), score:round())
    fails("shapes [2] and [3] differ", hm.auroc, score, hm.ones(3))
  end)
end)

describe("gaussian_mixture", function()
  it("recovers two components, the higher first", function()
    hm.manual_seed(1)
    local fitted = hm.gaussian_mixture(hm.cat({ hm.randn(3000) * 0.3, hm.randn(1000) * 0.2 + 2 }), 2)
    close(
      fitted,
      { { weight = 0.25, mean = 2, variance = 0.04 }, { weight = 0.75, mean = 0, variance = 0.09 } },
      0.02
    )
  end)

  it("gives spare components no weight", function()
    local fitted = hm.gaussian_mixture(hm.full(5, 0.5), 3)
    close(fitted[1].weight + fitted[2].weight + fitted[3].weight, 1)
    close({ math.max(fitted[1].weight, fitted[2].weight, fitted[3].weight), fitted[1].mean }, { 1, 0.5 })
  end)

  it("refuses what it cannot fit", function()
    fails("there are no values", hm.gaussian_mixture, hm.zeros(0), 2)
    fails("value 2 is inf", hm.gaussian_mixture, hm.tensor({ 0, math.huge }), 2)
    fails("needs 1 to 8 components", hm.gaussian_mixture, hm.zeros(3), 9)
  end)
end)

it("a digest is the SHA-256 of the elements in order", function()
  local abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
  local letters = hm.tensor({ { 97, 99 }, { 98, 0 } }, "u8")
  assert.equal(abc, statistics.digest({ letters:select(2, 1), letters[{ 1, 2 }] }))
end)
