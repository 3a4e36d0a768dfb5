local digits = require("tests.train.digits")
local hm = require("halfmoon")
local support = require("tests.support")

-- It changes its state, in place too, before it reaches the line under test.
local function write_rule(path, line, init)
  local text = [[
    local hm = require("halfmoon")
    return hm.rule({
      options = { threshold = 0.3 },
      init = function(self, task)
        self.visits, self.calls, self.gap = hm.zeros(task.unlabelled), 0, 0.01
        self.head = task:head(hm.nn.Linear(task.features, 1))
        %s
      end,
      weigh = function(self, u)
        self.visits:index_add_(1, u.index, 1)
        self.calls = self.calls + 1
        %s
        local weight = u.score:ge(self.options.threshold + self.gap * self.visits[u.index])
        return { weight = weight, loss = self.head(u.features):square():mean() }
      end,
      pass_end = function(self) assert(not self.broken, "at the pass's end") end,
    })]]
  return support.write(path, text:format(init or "", line or ""))
end

describe("a live run", function()
  local path

  before_each(function()
    path = write_rule(support.temporary_folder() .. "/mine.lua")
  end)

  it("pauses intact on an error in its rule, and goes on when the file is mended", function()
    local whole = digits.run({ rule = path })
    for line, step in pairs({
      ["assert(u.step < 14, 'oops')"] = 13,
      ["self.broken = u.step > 14 or nil"] = 17,
    }) do
      local run = digits.start({ rule = write_rule(path, line) })
      assert.matches("mine.lua:%d+: .*paused after step " .. step, support.fails("paused", run.train, run))
      assert.equal(run, hm.paused())
      local rule = run.state.method.rule
      assert.same({ step, step * 256 }, { rule.calls, rule.visits:sum():item() })
      write_rule(path)
      run.state.method.rule.broken = nil
      local result = run:reload():train():result()
      assert.same({ whole.weights, whole.history }, { result.weights, result.history })
    end
  end)

  it("keeps what it learnt on reload, and takes the rest from the new init", function()
    local run = digits.start({ rule = path }):train(6)
    local head = run.state.method.rule.head.weight:detach():clone()
    write_rule(path, "", "self.gap, self.added, self.extra = 0.5, 7, task:head(hm.nn.Linear(2, 2))")
    local rule = run:reload().state.method.rule
    assert.same({ 6, 0.5, 7 }, { rule.calls, rule.gap, rule.added })
    assert.is_true(head:equal(rule.head.weight:detach()))
    assert.is_false(head:equal(run:train(1).state.method.rule.head.weight:detach()))

    write_rule(path, "", "self.head = hm.nn.Linear(3, 3)")
    support.fails("run.method.rule.head.bias had shape [1], and now has [3]", run.reload, run)
    support.write(path, "return {")
    support.fails("mine.lua:1", run.reload, run)
    assert.equal(24, run:train():result().steps)
  end)

  it("changes options as if they had been there from the start", function()
    local set =
      { lr = 0.01, ema = 0.5, ["rule.threshold"] = 0.2, ["method.lambda_u"] = 2, ["data.strong"] = 0.5 }
    local changed, direct =
      digits.start({ rule = path }):set(set):train():result(), digits.run({ rule = path, set = set })
    assert.same({ direct.weights, direct.history }, { changed.weights, changed.history })
    local run = digits.start():train(10)
    support.fails("did you mean 'rule.threshold'", run.set, run, { ["rule.treshold"] = 1 })
    support.fails("'model.width' cannot change", run.set, run, { model = { width = 8 } })
    support.fails("cannot have 5 steps", run.set, run, { steps = 5 })
    assert.equal(30, run:set({ steps = 30 }):train():result().steps)
  end)

  it("forks into runs that go their own ways, with another rule or method", function()
    local run = digits.start({ rule = path, set = "rule.threshold=0.2" }):train(10)
    local same, freed, plain =
      run:fork(), run:fork():set({ rule = "freematch" }), run:fork():set({ method = "dast" })
    assert.equal(run:result().weights, freed:result().weights)
    assert.equal(#freed.state.model:parameters(), #freed.state.optimiser.parameters)
    local ends =
      { freed:train():result(), plain:train():result(), same:train():result(), run:train():result() }
    assert.equal(digits.run({ rule = path, set = "rule.threshold=0.2" }).weights, ends[4].weights)
    assert.equal(ends[4].weights, ends[3].weights)
    assert.not_equal(ends[4].weights, ends[1].weights)
    assert.same({ "freematch", "dast" }, { ends[1].rule, ends[2].method })
    assert.same({ { step = 10, set = { rule = "freematch" } } }, ends[1].changes)
    assert.is_nil(digits.start({ rule = path }):set({ method = "supervised" }):train():result().rule)
  end)

  it("reloads a module that its rule requires", function()
    local module = support.write(path:gsub("mine", "level_to_reload"), "return 1")
    local run = digits.start({ rule = write_rule(path, "", "self.level = require('level_to_reload')") })
    support.write(module, "return 2")
    assert.equal(2, run:reload().state.method.rule.level)
  end)
end)
