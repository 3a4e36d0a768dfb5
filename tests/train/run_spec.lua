local digits = require("tests.train.digits")
local hm = require("halfmoon")
local support = require("tests.support")

describe("a run", function()
  it("gives the same weights again, on any number of threads, and others under another seed", function()
    for _, choice in ipairs({ { method = "dast", model = "transformer", steps = 6 }, { rule = "gtr" } }) do
      choice.threads = 1
      local first = digits.run(choice).weights
      choice.threads = 3
      assert.equal(first, digits.run(choice).weights)
      choice.seed = 2
      assert.not_equal(first, digits.run(choice).weights)
    end
  end)

  it("shares the split, the first weights and the batches between methods", function()
    local a, b = digits.start({ method = "supervised" }), digits.start({ method = "dast" })
    assert.equal(a:result().weights, b:result().weights)
    assert.is_true(a:train(2).batch.x.numbers:equal(b:train(2).batch.x.numbers))
  end)

  it("leaves the defaults of a user's rule alone, whatever a protocol presets", function()
    local mine = { options = { threshold = -4 }, weigh = error }
    local function rule(changes)
      return digits.start(changes).state.method.rule
    end
    assert.equal(-4, rule({ protocol = "dast", rule = mine }).options.threshold)
    assert.equal(
      -4,
      rule({ protocol = "dast", rule = "gtr", set = { ["rule.base"] = mine } }).base.options.threshold
    )
    assert.equal(2, rule({ protocol = "dast", rule = mine, set = "rule.threshold=2" }).options.threshold)
  end)

  it("is not changed by pausing, or by looking at its result", function()
    local run = digits.start({ method = "dast", steps = 60 })
    run:train(7):result()
    local whole, paused = digits.run({ method = "dast", steps = 60 }), run:train(1000):result()
    assert.equal(whole.weights, paused.weights)
    assert.same(whole.history, paused.history)
  end)

  it("reports the model that did best on validation, whatever the test labels are", function()
    local plain, scrambled = digits.start(), digits.start()
    scrambled.data.test.labels:fill_(1)
    local a, b = plain:train():result(), scrambled:train():result()
    assert.equal(a.best_step, b.best_step)
    assert.not_equal(a.test, b.test)
    for _, entry in ipairs(a.history) do
      assert.is_true(entry.validation <= a.validation)
    end
  end)

  it("never trains on the pool's hidden labels", function()
    local blind = digits.start({ method = "dast", rule = "gtr" })
    blind.monitor.truth:fill_(0)
    local result = blind:train():result()
    assert.equal(digits.run({ method = "dast", rule = "gtr" }).weights, result.weights)
    assert.is_nil(result.precision)
  end)

  it("stops on a loss that is not finite", function()
    local message = support.fails("so training stopped", digits.run, { set = { lr = 1e30, evaluations = 1 } })
    assert.matches("at step %d", message)
  end)

  it("keeps memory flat", function()
    local run = digits.start({ method = "dast", rule = "gtr", steps = 600, set = { unlabelled_batch = 32 } })
    local early = run:train(300) and hm.memory()
    assert.is_true(run:train() and hm.memory() < early * 1.05)
  end)

  it("trains with every optimiser, model option and protocol", function()
    local choices = {
      { set = { optimiser = "sgd", lr = 0.1, clip = 1, schedule = "cosine" } },
      { set = { optimiser = "adam", ema = 0, ["method.joint"] = true } },
      { protocol = "gtr", set = { lr = 0.01, ema = 0 } },
      { protocol = "dast", method = "dast", model = "mlp", set = { lr = 0.01 } },
    }
    for _, choice in ipairs(choices) do
      choice.steps = 60
      assert.is_true(digits.run(choice).validation > 55)
    end
  end)

  it("lets rows attend to each other only when asked", function()
    for _, across in ipairs({ false, true }) do
      local set = { model = { row_attention = across, depth = 1, width = 8, heads = 2 } }
      local run = digits.start({ model = "transformer", set = set }):train(1)
      local model, rows = run.state.model:eval(), run.data.test.rows
      assert.equal(not across, model(rows:narrow(1, 8))[1]:allclose(model(rows:narrow(1, 2))[1], 0, 1e-5))
    end
  end)

  it("suggests the nearest name", function()
    local mistakes = {
      fixmatch = { method = "fixmach" },
      digits = { dataset = "digit" },
      gtr = { rule = "grt" },
      transformer = { model = "transfomer" },
      labels = { lables = 5 },
      ["rule.threshold"] = { set = "threshold=0.9" },
      ["method.lambda_u"] = { set = { method = { lamda_u = 1 } } },
      cosine = { set = { schedule = "cosin" } },
      bf16 = { precision = "b16" },
    }
    for meant, mistake in pairs(mistakes) do
      support.fails(("did you mean '%s'"):format(meant), digits.start, mistake)
    end
    support.fails("'batch' must be a whole number", digits.start, { set = "batch=1.5" })
    support.fails("takes no rule", digits.start, { method = "supervised", rule = "gtr" })
  end)
end)

describe("a checkpoint", function()
  local choice = { method = "dast", rule = "gtr", steps = 48, set = "rule.base=tests/train/class_mean.lua" }

  it("continues to the same weights, as does a fork", function()
    local path, run = support.temporary_folder() .. "/run.safetensors", digits.start(choice):train(27)
    run:save(path)
    local fork, whole = run:fork(), run:train():result()
    for _, other in ipairs({ fork, digits.start(choice):restore(path), run:restore(path) }) do
      local result = other:train():result()
      assert.equal(whole.weights, result.weights)
      assert.same(whole.history, result.history)
    end
  end)

  it("is refused by a different run, and so is any other file", function()
    local path = support.temporary_folder() .. "/run.safetensors"
    digits.start():save(path)
    local other = digits.start({ seed = 2 })
    support.fails("saved with seed = 1, but this run has 2", other.restore, other, path)
    hm.save(path, { x = hm.ones(2) })
    support.fails("not a halfmoon checkpoint", other.restore, other, path)
    hm.save(path, {}, '{"format": 2}')
    support.fails("needs a newer halfmoon", other.restore, other, path)
  end)
end)
