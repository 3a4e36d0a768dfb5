local hm = require("halfmoon")
local scripted = require("tests.rules.scripted")
local support = require("tests.support")

local close = support.close
local SCORES = { 0.99, 0.98, 0.97, 0.62, 0.60, 0.58, 0.22, 0.19, 0.19 }
local SECOND = { 0, 0, 0, 0.9, 0.7, 0.1, 0.9, 0.9, 0.9 }

-- Samples of class 1 that score `scores`, and whose second view, of class 2, scores `second`.
local function batch(step, scores, second, index)
  local u = {
    step = step,
    index = index and hm.tensor(index, "i32") or hm.arange(#scores),
    score = hm.tensor(scores),
    label = hm.ones(#scores, "i32"),
    logits = hm.zeros(#scores, 10),
    viewed = {},
  }
  function u.view(_, name, rows)
    assert.equal("tta", name)
    u.viewed = rows:tolist()
    return {
      score = hm.tensor(second or SECOND)[rows],
      label = hm.full({ #rows }, 2, "i32"),
      logits = hm.zeros(#rows, 10),
    }
  end
  return u
end

-- A rule that has seen `scores` once, from a pool with one more sample. Its warm-up ends at step 10.
local function after_a_pass(options, scores)
  scores = scores or SCORES
  local rule, logs = scripted.rule("gtr", { rule = options }, 10, #scores + 1)
  rule:decide(batch(1, scores))
  rule:pass_end()
  return rule, logs
end

describe("gtr", function()
  for _, grouping in ipairs({ "gmm", "kmeans", "ward", "dbscan" }) do
    it(
      "accepts easy samples, looks again at semi-hard ones and promotes hard ones, by " .. grouping,
      function()
        local rule, logs = after_a_pass({ grouping = grouping, eps = 0.05, min_samples = 2 })
        local u = batch(11, SCORES)
        local decision = rule:decide(u)
        assert.same({ 4, 5, 6 }, u.viewed)
        assert.same({ 1, 1, 1, 1, 0, 0, 0, 0, 0 }, decision.weight:tolist())
        assert.same({ 1, 1, 1, 2, 2, 1, 1, 1, 1 }, decision.target:tolist())
        close(decision.loss, math.log(10) / 3)
        assert.is_nil(decision.indicator) -- it is the confidence
        close({ logs.tau_beta, logs.tau_gamma, logs.grouped, logs.threshold }, { 0.79, 0.2, 1, 0.95 })
        close({ logs.group_mean, logs.group_share }, { { 0.98, 0.6, 0.2 }, { 1 / 3, 1 / 3, 1 / 3 } })

        rule:pass_end()
        u = batch(12, SCORES)
        assert.same({ 1, 1, 1, 1, 0, 0, 1, 0, 0 }, rule:decide(u).weight:tolist())
        assert.same({ 4, 5, 6, 7 }, u.viewed)
      end
    )

    it("places a new sample on its side of the logged boundaries, by " .. grouping, function()
      for side, expected in pairs({ [0.001] = { 1, 2 }, [-0.001] = { 2, 3 } }) do
        for upper = 1, 2 do
          local rule, logs = after_a_pass({ grouping = grouping, eps = 0.05, min_samples = 2 })
          rule:decide(batch(11, SCORES))
          rule:decide(batch(12, { logs.group_boundary[upper]:item() + side }, { 0 }, { 10 }))
          assert.equal(expected[upper], rule.group[10]:item())
        end
      end
    end)
  end

  it("keeps a sample's group until the pass ends", function()
    local rule = after_a_pass()
    assert.same({ 1, 0 }, rule:decide(batch(11, { 0.1, 0.99 }, nil, { 1, 9 })).weight:tolist())
  end)

  it("has section 4.3's three semi-hard thresholds", function()
    local expected = {
      arithmetic = { 0.79, { 1, 0, 0 } },
      geometric = { math.sqrt(0.98 * 0.6), { 1, 1, 0 } },
      within = { 0.6, { 1, 1, 1 } },
    }
    for name, case in pairs(expected) do
      local rule, logs = after_a_pass({ semi_hard = name })
      local weight = rule:decide(batch(11, SCORES, { 0, 0, 0, 0.8, 0.78, 0.61, 0, 0, 0 })).weight
      close({ logs.tau_beta, weight:narrow(1, 4, 3) }, case)
    end
  end)

  it("promotes nothing without hard-group screening", function()
    local rule, u = after_a_pass({ screen_hard = false }), batch(12, SCORES)
    rule:decide(batch(11, SCORES))
    rule:decide(u)
    assert.same({ 4, 5, 6 }, u.viewed)
  end)

  it("treats every middle group as semi-hard, and has none with two groups", function()
    local means = { 0.9, 0.7, 0.5, 0.3, 0.1 }
    for groups = 2, 5 do
      local scores, middle = {}, {}
      for i = 1, 2 * groups do
        scores[i] = means[math.ceil(i / 2)] + (-1) ^ i / 100
        middle[#middle + 1] = i > 2 and i <= 2 * groups - 2 and i or nil
      end
      local rule, logs = after_a_pass({ groups = groups }, scores)
      local u = batch(11, scores, scores)
      assert.equal(2, rule:decide(u).weight:sum():item())
      assert.same(middle, u.viewed)
      close({ logs.tau_beta, logs.tau_gamma, #logs.group_boundary }, { 0.8, means[groups], groups - 1 })
      close(logs.group_mean, { unpack(means, 1, groups) })
    end
  end)

  it("folds DBSCAN's clusters into its groups, and counts noise as hard", function()
    local scores = { 0.9, 0.9, 0.8, 0.7, 0.7, 0.5, 0.5, 0.1, 0.1 }
    local expected = {
      [2] = { 1, 1, 2, 2, 2, 2, 2, 2, 2, 0 },
      [3] = { 1, 1, 3, 2, 2, 2, 2, 3, 3, 0 },
      [4] = { 1, 1, 4, 2, 2, 3, 3, 4, 4, 0 },
    }
    for groups, group in pairs(expected) do
      local rule = after_a_pass({ grouping = "dbscan", min_samples = 2, groups = groups }, scores)
      assert.same(group, rule.group:tolist())
    end
  end)

  it("has the printed forms as options", function()
    close(after_a_pass({ train_rejected = true }):decide(batch(11, SCORES)).loss, math.log(10))
    close(after_a_pass({ consistency = 6 }):decide(batch(11, SCORES)).loss, 2 * math.log(10))
    local fallen = { 0.99, 0.7 }
    assert.same({ 1, 1 }, after_a_pass({ warmup = 0 }):decide(batch(2, fallen)).weight:tolist())
    local pruning = after_a_pass({ prune_easy = true, threshold = 0 })
    assert.same({ 1, 0 }, pruning:decide(batch(10, fallen)).weight:tolist())
    assert.same({ 1, 1 }, pruning:decide(batch(11, fallen)).weight:tolist())
  end)

  it("leaves the first tenth, and collapsed groups, to its base rule", function()
    local base = { 1, 1, 1, 1, 1, 0, 0, 0, 0 }
    for _, grouping in ipairs({ "gmm", "kmeans", "ward", "dbscan" }) do
      local rule, logs = after_a_pass({ threshold = 0.59, grouping = grouping })
      assert.same(base, rule:decide(batch(10, SCORES)).weight:tolist())
      rule.score:fill_(0.5)
      rule:pass_end()
      assert.same(base, rule:decide(batch(11, SCORES)).weight:tolist())
      assert.equal(0, logs.grouped)
    end
  end)

  it("keeps its base rule's soft targets and loss", function()
    local base = {
      weigh = function(_, u)
        return { weight = u.score, target = hm.full({ #u.score, 10 }, 0.1), loss = 5 }
      end,
    }
    local decision = after_a_pass({ base = base }):decide(batch(11, SCORES))
    close(decision.target:select(2, 2), { 0.1, 0.1, 0.1, 1, 1, 0.1, 0.1, 0.1, 0.1 })
    close(decision.loss, 5 + math.log(10) / 3)
  end)

  it("fits on quantiles the mixture that the whole pool has", function()
    hm.manual_seed(1)
    local scores = hm.cat({ 1 - hm.rand(1500) ^ 4 / 20, 1 - hm.rand(900) ^ 2 * 0.8 })
    local rule = after_a_pass({}, scores:tolist())
    local label, components = hm.cluster(scores)
    close(rule.grouping.mean, { components[1].mean, components[2].mean, components[3].mean }, 0.005)
    close(rule.group:narrow(1, 1, 2400):eq(label):mean(), 1, 0.01)
  end)

  it("groups a large pool from a sample, and places the rest by their recorded indicator", function()
    local rule = scripted.rule("gtr", {}, 10, 300000)
    rule.score:copy_(hm.tensor({ 0.9, 0.5, 0.1 }):expand(100000, 3):flatten() + hm.rand(300000) / 50)
    rule:pass_end()
    close(rule.grouping.mean, { 0.91, 0.51, 0.11 }, 1e-3)
    assert.is_true(rule.group:bool():sum():item() < 20000)
    local scores = hm.full({ 90 }, 0.5):tolist()
    close(rule:decide(batch(11, scores, scores)).weight, (hm.arange(90) % 3):eq(1))
  end)
end)
