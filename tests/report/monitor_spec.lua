local digits = require("tests.train.digits")
local hm = require("halfmoon")
local Monitor = require("halfmoon.train.monitor")
local support = require("tests.support")

describe("the monitor", function()
  local function judge(monitor, step, index, target, weight, indicator)
    monitor:track("rule", hm.tensor(index, "i32"), {
      target = hm.tensor(target, "i32"),
      weight = hm.tensor(weight),
      indicator = indicator and hm.tensor(indicator),
      u = { step = step, score = hm.full(#index, step / 1000) },
    })
  end

  it("counts by class, with unknown, out-of-class and unlabelled rows", function()
    local monitor = Monitor.new(hm.tensor({ 1, 2, 0, 4, 2, 1 }, "i32"), 3)
    judge(monitor, 1, { 1, 2, 3, 4, 5, 6 }, { 1, 1, 1, 2, 2, 0 }, { 1, 0.5, 1, 1, 0, 1 })
    local quality = monitor:read().rule
    support.close(quality, { coverage = 100 * 3.5 / 6, precision = 100 * 1 / 2.5 })
    support.close(quality.classes[1], { share = 50, coverage = 100 * 2.5 / 3, precision = 100 / 1.5 })
    support.close(quality.classes[2], { share = 100 / 3, coverage = 50, precision = 0 })
    assert.same({ share = 0 }, quality.classes[3])
    support.close(monitor:sample().outcome, { 1, -1, 0, -1, 1, 0 })
  end)

  it("keeps each sample's latest decision across evaluations", function()
    local monitor = Monitor.new(hm.ones(4, "i32"), 2)
    judge(monitor, 1, { 1, 2 }, { 1, 1 }, { 0, 0 }, { -5, -6 })
    monitor:reset()
    judge(monitor, 2, { 2, 3 }, { 2, 2 }, { 1, 0.5 }, { -7, -8 })
    support.close(monitor.sums.latest, {
      label = { 1, 2, 2, 0 },
      weight = { 0, 1, 0.5, 0 },
      score = { 0.001, 0.002, 0.002, 0 },
      indicator = { -5, -7, -8, 0 / 0 },
    })
    assert.is_false(monitor:sample().is_confidence)
  end)

  it("keeps a few evenly spaced samples, however many evaluations there are", function()
    local monitor, steps = Monitor.new(hm.ones(4, "i32"), 2), {}
    for step = 1, 100 do
      judge(monitor, step, { 1, 2 }, { 1, 1 }, { 1, 1 })
      monitor:reset()
    end
    for i, sample in ipairs(monitor:samples()) do
      steps[i] = sample.step
    end
    assert.same({ 1, 17, 33, 49, 65, 81, 97, 100 }, steps)
  end)

  it("starts a log's mean again when its length changes", function()
    local monitor = Monitor.new(hm.ones(1, "i32"), 2)
    for _, value in ipairs({ 9, hm.tensor({ 9, 9, 9 }), hm.tensor({ 1, 2 }), hm.tensor({ 3, 4 }) }) do
      monitor:log("groups", value)
    end
    assert.same({ groups = { 2, 3 } }, select(2, monitor:read()))
  end)
end)

describe("run:mistakes", function()
  it("lists the most confident wrong labels, with their rows of the file", function()
    local run, lines = digits.start():train(), {}
    for line in io.lines("datasets/digits.csv") do
      lines[#lines + 1] = line
    end
    local all, top = run:mistakes(1e6), run:mistakes(3)
    assert.equal(run.monitor.sums.latest.label:ne(run.monitor.truth):sum():item(), #all)
    for i, mistake in ipairs(all) do
      assert.equal(lines[mistake.row], mistake.sample:gsub(" ", "") .. "," .. mistake.truth)
      assert.are_not.equal(mistake.truth, mistake.label)
      assert.is_true(i == 1 or mistake.score <= all[i - 1].score)
    end
    assert.same({ all[1], all[2], all[3] }, { unpack(top) })
    assert.matches("^row +label  truth  score   weight  sample\n" .. top[1].row, tostring(top))
    assert.same(top, run:fork():mistakes(3))
  end)

  it("calls the truth of an out-of-class sample 'other'", function()
    assert.matches("other", tostring(digits.start({ set = "data.out_of_class=4" }):train():mistakes(50)))
  end)

  it("says why there are none", function()
    assert.matches("no pseudo%-labels", tostring(digits.start({ method = "supervised" }):train(2):mistakes()))
    local blind = digits.start():train(2)
    blind.monitor.truth:fill_(0)
    assert.matches("No pseudo%-label can be checked", tostring(blind:mistakes()))
  end)
end)
