local definition = require("halfmoon.train.definition")
local digits = require("tests.train.digits")
local hm = require("halfmoon")
local support = require("tests.support")

describe("fixmatch", function()
  it("has USB's masks, losses and gradients", function()
    local inputs = support.golden("usb_inputs").steps
    for _, case in pairs(support.golden("usb_fixmatch").cases) do
      local run = digits.start({ set = { unlabelled_batch = 16, ["rule.threshold"] = case.params.p_cutoff } })
      for i, expected in ipairs(case.steps) do
        local strong = hm.tensor(inputs[i].logits_strong):requires_grad_()
        local recorded = setmetatable({
          outputs = function()
            return { logits = hm.tensor(inputs[i].logits_lb) }, { logits = strong }
          end,
        }, {
          __call = function()
            return hm.tensor(inputs[i].logits_weak), hm.zeros(16, 1)
          end,
        })
        run.batch, run.guess = { y = hm.tensor(inputs[i].y_lb) + 1, index = hm.arange(16), step = i }, nil
        local loss = run.state.method:loss(recorded, run.batch)
        loss:backward()
        support.close(run.guess.weight, expected.mask, 0)
        support.close(loss, expected.total_loss)
        support.close(strong.grad, expected.grad_strong)
      end
    end
  end)
end)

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

describe("gtr", function()
  local SCORES = { 0.99, 0.98, 0.97, 0.62, 0.60, 0.58, 0.22, 0.19, 0.19 }

  -- A rule that has seen nine samples once, and a batch of them whose second view scores `second`.
  local function after_a_pass(set)
    local rule = digits.start({ rule = "gtr", steps = 100, set = set }).state.method.rule
    local function batch(step, second)
      local u = {
        step = step,
        index = hm.arange(9),
        score = hm.tensor(SCORES),
        label = hm.ones(9, "i32"),
        logits = hm.zeros(9, 10),
      }
      function u.view(_, _, rows)
        u.viewed = rows:tolist()
        return {
          score = hm.tensor(second)[rows],
          label = hm.full({ #rows }, 2, "i32"),
          logits = hm.zeros(#rows, 10),
        }
      end
      return u
    end
    rule:decide(batch(1))
    rule:pass_end()
    return rule, batch
  end
  local SECOND = { 0, 0, 0, 0.9, 0.7, 0.1, 0.9, 0.9, 0.9 }

  it("accepts easy samples, looks again at semi-hard ones and promotes the better hard ones", function()
    local rule, batch = after_a_pass()
    support.close({ rule.tau_beta, rule.tau_gamma }, { 0.79, 0.2 })
    local u = batch(11, SECOND)
    local decision = rule:decide(u)
    assert.same({ 4, 5, 6 }, u.viewed)
    assert.same({ 1, 1, 1, 1, 0, 0, 0, 0, 0 }, decision.weight:tolist())
    assert.same({ 1, 1, 1, 2, 2, 1, 1, 1, 1 }, decision.target:tolist())
    support.close(decision.loss, math.log(10) / 3)

    rule:pass_end()
    u = batch(12, SECOND)
    assert.same({ 1, 1, 1, 1, 0, 0, 1, 0, 0 }, rule:decide(u).weight:tolist())
    assert.same({ 4, 5, 6, 7 }, u.viewed)
  end)

  it("trains rejected samples only as printed", function()
    local rule, batch = after_a_pass("rule.train_rejected=true")
    support.close(rule:decide(batch(11, SECOND)).loss, math.log(10))
  end)

  it("leaves the first tenth, and collapsed groups, to its base rule", function()
    local rule, batch = after_a_pass("rule.threshold=0.59")
    local base = { 1, 1, 1, 1, 1, 0, 0, 0, 0 }
    assert.same(base, rule:decide(batch(10)).weight:tolist())
    rule.score:fill_(0.5)
    rule:pass_end()
    assert.same(base, rule:decide(batch(11)).weight:tolist())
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
