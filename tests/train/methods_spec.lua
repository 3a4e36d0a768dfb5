local definition = require("halfmoon.train.definition")
local digits = require("tests.train.digits")
local hm = require("halfmoon")
local support = require("tests.support")

describe("dast", function()
  it("propagates the golden labels", function()
    local golden, checked = support.golden("dast_propagation"), 0
    local dast = definition.find("method", "dast")
    for _, case in ipairs(golden.cases) do
      if case.y_p_rownorm then
        local options = {
          k = case.k,
          mu = case.mu,
          power = case.similarity_power,
          beta = case.beta,
          alpha = golden.alpha,
          scale_rows = true,
        }
        local y_p = dast.propagate({ options = options }, hm.tensor(golden.z), hm.tensor(case.Y_hat))
        support.close(hm.one_hot(y_p, 3), case.y_p_rownorm, 0)
        checked = checked + 1
      end
    end
    assert.is_true(checked >= 4)
  end)

  it("uses unlabelled rows only after its warm-up, and refreshes every T epochs", function()
    local function start(lambda)
      return digits.start({
        method = "dast",
        steps = 48,
        set = { ["method.lambda_u"] = lambda, ["rule.threshold"] = 0.2 },
      })
    end
    local on, off = start(1):train(16), start(0):train(16)
    assert.equal(off:result().weights, on:result().weights)
    assert.is_nil(on.state.method.y_p)
    local first = on:train(1).state.method.y_p
    assert.is_true(rawequal(first, on:train(1).state.method.y_p))
    assert.is_false(rawequal(first, on:train(1).state.method.y_p))
    assert.not_equal(off:train(3):result().weights, on:result().weights)
  end)

  it("pairs rows in proportion to a soft weight", function()
    local dast, paired = definition.find("method", "dast"), nil
    function dast.contrast(_, z, labels)
      paired = labels:bool():float() -- the unlabelled rows come last
      return z:select(2, 1)
    end
    local rule = {
      weigh = function()
        return hm.cat({ hm.ones(28), hm.full({ 200 }, 0.25), hm.full({ 28 }, 1e-6) })
      end,
    }
    digits.start({ method = dast, rule = rule, set = "method.warmup_epochs=0" }):loss(1)
    local parts = paired:split({ 28, 200, 28 })
    assert.same({ 28, 0 }, { parts[1]:sum():item(), parts[3]:sum():item() })
    support.close(parts[2]:mean(), 0.25, 0.1)
  end)

  it("has each printed form as an option that changes training", function()
    local function weights(option)
      local set = { "method." .. option, "rule.threshold=0.15", "lr=0.01" }
      return digits.run({ method = "dast", set = set }).weights
    end
    local default = weights("k=50")
    for _, option in ipairs({ "negatives_only=true", "scale_rows=false", "contrast=0", "beta=0" }) do
      assert.not_equal(default, weights(option), option)
    end
  end)
end)

describe("unlabelled digits", function()
  it("change what pseudo-label learns", function()
    local function weights(lambda)
      local set = { "method.lambda_u=" .. lambda, "rule.threshold=0.15" }
      return digits.run({ method = "pseudo-label", set = set }).weights
    end
    assert.not_equal(weights(0), weights(1))
  end)

  -- Pseudo-label gains about one point, which two seeds cannot tell from noise.
  it("raise the validation score", function()
    local methods = "supervised,fixmatch,fixmatch:gtr,dast"
    local rows =
      hm.compare({ dataset = "digits", labels = 50, method = methods, seeds = 2, quiet = true }).rows
    for i = 2, #rows do
      assert.is_true(rows[i].validation > rows[1].validation + 1, rows[i].method)
    end
  end)
end)
