-- What the confidence rules are made of, and their edge cases.
local digits = require("tests.train.digits")
local hm = require("halfmoon")
local scripted = require("tests.rules.scripted")
local support = require("tests.support")
local Tally = require("halfmoon.train.tally")

local close, fails = support.close, support.fails

describe("hm.alignment", function()
  it("divides out the running mean, and multiplies in the target", function()
    local align = hm.alignment(hm.tensor({ 1, 3 }), 0.5)
    close(align(hm.tensor({ { 0.8, 0.2 } })), { { 0.25, 0.75 } })
    close(align(hm.tensor({ { 0.4, 0.6 } })), { { 4 / 31, 27 / 31 } }) -- the mean is now 0.6, 0.4
    align(hm.eye(2), hm.tensor({ { 1, 0 } }))
    close(align.target, { 0.625, 0.375 })
  end)

  it("names a wrong argument", function()
    fails("shape [rows, 3], got shape [2, 2]", hm.alignment(3), hm.eye(2))
    fails("number of classes or a vector", hm.alignment, "uniform")
    fails("not negative", hm.alignment, hm.tensor({ 2, -1 }))
    fails("'momentum' must be a number from 0 to 1", hm.alignment, 3, 2)
  end)
end)

describe("a tally", function()
  it("equals a recount, also when a batch repeats a sample", function()
    hm.manual_seed(1)
    local tally, held = Tally.new(12, 3), hm.zeros(12):tolist()
    for _ = 1, 20 do
      local index, label, chosen = hm.randint(12, { 8 }), hm.randint(3, { 8 }), hm.rand(8):lt(0.4)
      tally:record(index, label, chosen)
      for _, row in ipairs(chosen:nonzero():tolist()) do
        held[index[row]:item()] = label[row]:item()
      end
      close({ tally:counts() }, { hm.tensor(held):bincount(3), { hm.tensor(held):eq(0):sum() } }, 0)
    end
  end)
end)

describe("a rule's momentum", function()
  local function momentum(changes)
    changes.method = "softmatch"
    return digits.start(changes):train(1).state.method.rule.alignment.momentum
  end

  it("scales with the schedule, unless it is set or the protocol restores it", function()
    close(momentum({ steps = 600, set = "ema_horizon=0.05" }), 1 - 1 / 30)
    close(momentum({ steps = 10 ^ 6 }), 0.999)
    close(momentum({ steps = 600, set = "rule.momentum=0.999" }), 0.999)
    close(momentum({ steps = 600, set = { ["rule.momentum"] = 0 } }), 0)
    close(momentum({ steps = 600, protocol = "gtr", model = "mlp" }), 0.999)
  end)

  it("must be a number from 0 to 1", function()
    fails("'momentum' must be a number, got 'fast'", momentum, { set = "rule.momentum=fast" })
    fails("from 0 to 1, got 2", momentum, { set = "rule.momentum=2" })
  end)
end)

describe("confidence rules", function()
  it("stay finite on saturated, collapsed and one-row batches, without features or views", function()
    for _, name in ipairs({ "fixed", "flexmatch", "freematch", "softmatch" }) do
      for _, rows in ipairs({ 1, 4 }) do
        local rule, logs = scripted.rule(name, { ["rule.momentum"] = 0.1 }, 3, 4)
        local logits = hm.tensor({ 200, 0, -200 }):expand(rows, 3):clone():requires_grad_()
        for step = 1, 60 do
          local u = scripted.batch(logits:detach(), hm.arange(rows), step)
          local weight = rule:decide(u).weight
          if rule.loss then
            rule:loss(u, { logits = logits, weight = weight }):backward()
            assert.equal(1, logits.grad:isfinite():all():item())
          end
        end
        assert.equal(1, hm.tensor(logs.threshold):isfinite():all():item(), name)
      end
    end
  end)

  it("include a freematch whose fairness is 0 when nothing is kept", function()
    local logits = hm.eye(3):requires_grad_()
    local term = scripted.rule("freematch", {}, 3, 3):loss(nil, { logits = logits, weight = hm.zeros(3) })
    term:backward()
    close({ term, logits.grad }, { 0, hm.zeros(3, 3) }, 0)
  end)

  it("are methods too, which a wrapper keeps as its base", function()
    for _, name in ipairs({ "flexmatch", "freematch", "softmatch" }) do
      local as_method = digits.run({ method = name, steps = 4 })
      assert.equal(digits.run({ rule = name, steps = 4 }).weights, as_method.weights)
      assert.same({ name, name }, { as_method.method, as_method.rule })
      assert.equal(name, digits.start({ method = name, rule = "gtr-reward" }).state.method.rule.base.name)
    end
  end)
end)
