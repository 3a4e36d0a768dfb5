local gpu = require("tests.gpu.support")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local support = require("tests.support")

if not gpu.is_present then
  return pending("keeping runs on a GPU: there is none")
end

local function given(changes)
  local set = options.merge({ ["model.width"] = 8 }, changes and changes.set)
  return gpu.options("table", options.merge({ method = "softmatch", steps = 6 }, changes, { set = set }))
end

describe("a run on a GPU", function()
  local whole

  setup(function()
    whole = hm.run(given())
  end)

  it("ends on the same bits after a fork, a change or a resume", function()
    local out = support.temporary_folder()
    local run = hm.start(given({ out = out })):train(3)
    assert.equal(whole.weights, run:fork():reload():train():result().weights)
    local resumed = hm.resume({ out, quiet = true })
    assert.same({ "cuda", whole.weights }, { resumed.hardware.device, resumed.weights })
    local replayed = hm.replay({ out, rule = "softmatch", periods = 1, device = "cuda" })
    support.close(replayed.rows[1].coverage, whole.coverage, 1e-4)
  end)

  it("goes on from a checkpoint that the CPU wrote", function()
    local out = support.temporary_folder()
    hm.start(given({ out = out, device = "cpu" })):train(3)
    support.close(hm.resume({ out, device = "cuda", quiet = true }).history, whole.history, 1e-3)
  end)

  it("shares the GPU between the seeds of a comparison", function()
    local compared = hm.compare(given({ seeds = 2, threads = 2, fresh = true }))
    assert.equal(whole.test, compared.rows[1].scores[1])
  end)

  for cause, spoil in pairs({
    ["the loss is nan at step 3"] = function(u)
      return { weight = u.score, loss = u.score:sum() * (0 / 0) }
    end,
    ["weights must be from 0 to 1, got 2"] = function(u)
      return hm.full_like(u.score, 2)
    end,
    ["index 9 is outside 1..8"] = function(u)
      return u.score * u.score:index_select(1, { 9 }):gt(-1)
    end,
  }) do
    it("goes back to before an error that is found late: " .. cause, function()
      local bad_step
      local rule = hm.rule({
        name = "spoilt",
        weigh = function(_, u)
          return u.step == bad_step and spoil(u) or u.score
        end,
      })
      local expected = hm.run(given({ rule = rule }))
      bad_step = 3
      local run = hm.start(given({ rule = rule }))
      support.fails(cause, run.train, run)
      assert.is_true(run.state.step < 3)
      bad_step = nil
      local mended = run:train():result()
      assert.equal(expected.weights, mended.weights)
      support.close(mended.history, expected.history)
    end)
  end
end)
