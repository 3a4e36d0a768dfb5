local digits = require("tests.train.digits")
local hm = require("halfmoon")
local support = require("tests.support")

describe("replay", function()
  local out, recorded

  setup(function()
    out = support.temporary_folder()
    recorded = digits.run({ rule = "flexmatch", out = out, steps = 150, set = { evaluations = 3 } })
  end)

  it("gives a run's own rule the figures that it had in training", function()
    local result = hm.replay({ out, rule = "flexmatch", periods = 3 })
    assert.equal(150 * 256, result.predictions)
    assert.matches("ignores", result.note)
    assert.equal(3, #result.rows[1].history)
    for i, entry in ipairs(result.rows[1].history) do
      local real = recorded.history[i]
      support.close(
        { entry.step, entry.coverage, entry.precision },
        { real.step, real.coverage, real.precision }
      )
    end
  end)

  it("measures coverage, precision and balance as a plain count does", function()
    local part, truth =
      hm.load(out .. "/record/0.safetensors"), hm.load(out .. "/record/task.safetensors").truth
    local score, label = part.logits:reshape(-1, 10):softmax(2):max(2)
    local kept = score:ge(0.8)
    local shares = label[kept]:bincount(10) / kept:sum()
    local rows = hm.replay({ out, rule = "fixed", set = "rule.threshold=0.8,2" }).rows
    support.close(rows[1].coverage, 100 * kept:float():mean())
    support.close(rows[1].precision, 100 * label:eq(truth[part.index:flatten()])[kept]:float():mean())
    support.close(rows[1].balance, -100 * (shares * shares:log()):sum() / math.log(10))
    assert.same({ 0 }, { rows[2].coverage, rows[2].precision, rows[2].balance })
  end)

  it("shows each rule the record as it was, labelled batch included", function()
    local vandal = {
      weigh = function(_, u)
        assert.same({ 50, 10 }, u.labelled.probs.shape)
        return u.score:zero_()
      end,
    }
    local rows = hm.replay({ out, rule = { "fixed", vandal, "fixed" } }).rows
    assert.same(rows[1], rows[3])
  end)

  it("refuses rules that need the model, and runs without a record", function()
    support.fails("'gtr' needs the model (u.view)", hm.replay, { out, rule = "gtr" })
    support.fails("'semireward' needs the model (u.features)", hm.replay, { out, rule = "semireward" })
    support.fails("did you mean 'rule.threshold'", hm.replay, { out, rule = "fixed", set = "threshold=1" })
    local bare = support.temporary_folder()
    support.result_of("run --dataset digits --labels 50 --steps 2 --no-record --out " .. bare)
    support.fails("kept no predictions", hm.replay, { bare, rule = "fixed" })
  end)

  it("prints its caveat", function()
    local status, text = support.program("replay " .. out .. " --rule fixed,freematch")
    assert.equal(0, status)
    assert.matches("Coverage.*freematch.*Precision.*balance.*ignores each rule's effect on training", text)
  end)
end)
