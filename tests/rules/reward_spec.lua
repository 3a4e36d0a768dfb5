local digits = require("tests.train.digits")
local hm = require("halfmoon")
local separation = require("tests.rules.reward")
local support = require("tests.support")

describe("the reward", function()
  local run, reward, confidence
  setup(function()
    run = digits.start({ rule = "semireward", steps = 160, precision = "f32" })
    reward, confidence = separation(run, 1)
  end)

  it("separates right pseudo-labels from wrong ones nearly as well as confidence", function()
    assert.is_true(reward > 0.7 and reward > confidence - 0.12, reward .. " beside " .. confidence)
  end)

  it("depends on a sample's own features and label alone", function()
    local rewarder, u = run.state.method.rule.rewarder, run.guess.u
    local all = rewarder:score(u.features, u.label)
    support.close(
      rewarder:score(u.features:narrow(1, 1, 5), u.label:narrow(1, 1, 5)),
      all:narrow(1, 1, 5),
      0.01
    )
    assert.is_true(all[u.label:eq(1)]:std():item() > 0.005)
    assert.is_true(rewarder:score(u.features, u.label % 10 + 1):mean():item() < all:mean():item() - 0.25)
  end)

  it("teaches the generator the labels", function()
    local labelled = run.guess.u.labelled
    local generated = hm.no_grad(run.state.method.rule.rewarder.generator, labelled.features):argmax(2)
    assert.is_true(generated:eq(labelled.label):mean():item() > 0.7)
  end)
end)

describe("semireward", function()
  local function latest(set)
    return digits.start({ rule = "semireward", set = set }):train(4).guess
  end

  it("accepts the rewards from the batch's mean up, within the base rule's if asked", function()
    local guess = latest()
    support.close(guess.weight, guess.indicator:ge(guess.indicator:mean()), 0)
    local soft = {
      weigh = function(_, u)
        return u.score
      end,
    }
    guess = latest({ rule = { keep_base = true, base = soft } })
    support.close(guess.weight, guess.u.score * guess.indicator:ge(guess.indicator:mean()))
  end)

  it("changes nothing in the model during its warm-up, and nor does gtr-reward", function()
    local base = digits.run({ method = "freematch", steps = 8 }).weights
    for _, rule in ipairs({ "semireward", "gtr-reward" }) do
      assert.equal(
        base,
        digits.run({ method = "freematch", rule = rule, steps = 8, set = "rule.warmup=1" }).weights
      )
    end
  end)
end)

describe("gtr-reward", function()
  it("groups the rewards", function()
    local run = digits.start({ rule = "gtr-reward", steps = 100 }):train(12)
    local rule, guess = run.state.method.rule, run.guess
    local last = #guess.u.index
    assert.equal(guess.indicator[last]:item(), rule.score[guess.u.index][last]:item())
    assert.is_false(guess.indicator:allclose(guess.u.score, 0.1))
    assert.is_true(rule.tau_gamma < rule.tau_beta and rule.tau_beta < rule.score:max():item())
    assert.is_true(rule.tau_gamma > rule.score:min():item())
  end)
end)
