-- Training on text: the models, every method and rule, and the commands.
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local pretrained = require("halfmoon.pretrained")
local support = require("tests.support")
local Texts = require("halfmoon.data.text_rows")
local texts = require("tests.data.texts")

local DATASET = texts.save("topics.csv", texts.lines(texts.rows(120), "LABEL,TEXT\n"))
local TINY = "tests/golden/pretrained/bert"
local SET = { lr = 0.03, batch = 8, unlabelled_batch = 44, evaluations = 2 }

local function small(changes, set)
  set = options.merge(SET, (changes or {}).model and {} or { ["model.width"] = 4 }, set)
  return options.merge({ dataset = DATASET, labels = 8, steps = 6, quiet = true, set = set }, changes)
end

describe("on text", function()
  for _, method in ipairs(hm.list("methods").names) do
    it(method .. " tells two topics apart", function()
      local result = hm.run(small({ method = method, labels = 24, steps = 40 }))
      assert.same({ "ngrams", "accuracy", true }, { result.model, result.metric, result.test > 80 })
    end)
  end

  for i, rule in ipairs(hm.list("rules").names) do
    local method = ({ "pseudo-label", "fixmatch", "dast", "dast+" })[i % 4 + 1]
    it(("%s with %s is forked and restored"):format(method, rule), function()
      local run = hm.start(small({ method = method, rule = rule, model = i % 2 == 0 and TINY or nil }))
      local path = support.temporary_folder() .. "/state.safetensors"
      run:train(3):fork():train(1):save(path)
      assert.equal(run:train():result().weights, run:restore(path):train():result().weights)
    end)
  end

  it("the weights are the same on any number of threads", function()
    for _, model in ipairs({ "ngrams", TINY }) do
      assert.equal(
        hm.run(small({ model = model, threads = 1 })).weights,
        hm.run(small({ model = model, threads = 3 })).weights
      )
    end
  end)

  it("a user's view may return strings", function()
    local function with(apply)
      return hm.run(small({}, { ["view.strong"] = { apply = apply }, ["rule.threshold"] = 0 })).weights
    end
    assert.equal(
      with(function(_, rows)
        return rows
      end),
      with(function(_, rows)
        return rows:strings()
      end)
    )
    support.fails("44 texts, as a batch or a list of strings", with, function()
      return { "one" }
    end)
  end)

  it("a run is resumed, replayed, reported and compared", function()
    local out = support.temporary_folder()
    hm.start(small({ rule = "flexmatch", out = out }, { lr = 0 })):train(2)
    local resumed = hm.resume({ out, quiet = true })
    assert.equal(hm.run(small({ rule = "flexmatch" }, { lr = 0 })).weights, resumed.weights)
    support.close(
      hm.replay({ out, rule = "flexmatch", periods = 2 }).rows[1].history[2].coverage,
      resumed.coverage
    )
    assert.matches("%a+ very %a+", support.read(hm.report({ out, figures = "svg", quiet = true }).page))
    local compared =
      hm.compare(small({ method = "supervised,flexmatch", seeds = 2, fresh = true }, { lr = 0 }))
    support.close(compared.rows[2].scores[1], resumed.test)
  end)

  it("frozen features of texts and their views are compared", function()
    local set = { ["model.frozen"] = true, ["model.strong_views"] = 1, ["rule.threshold"] = 0 }
    local compared = hm.compare(small({ model = TINY, method = "fixmatch", seeds = 2, fresh = true }, set))
    support.close(compared.rows[1].scores[2], hm.run(small({ model = TINY, seed = 2 }, set)).test)
  end)

  it("a model of text is refused for a table", function()
    support.fails("'ngrams' is for text", hm.run, { dataset = "digits", labels = 50, model = "ngrams" })
    support.fails("needs model.vocabulary", hm.run, small({ model = "bert" }))
  end)

  it("BERT's features are those of each text alone", function()
    local found, strings = pretrained.find(TINY, true), { "the news", "", "a longer one, with more pieces" }
    for _, pooling in ipairs({ "mean", "cls" }) do
      local chosen = options.merge(found.options, { pooling = pooling })
      local model = pretrained.load(found, chosen, { wanted = found.wants }):eval()
      local together = model(Texts.of(strings))
      for i, text in ipairs(strings) do
        local states = model:tokens(Texts.of({ text }))
        support.close(together[i], pooling == "cls" and states[1] or states:mean(1), 1e-4)
      end
    end
  end)

  it("the workload has the peer's lengths", function()
    local set = { lengths = "5,9,12", ["model.width"] = 12, ["model.depth"] = 1 }
    local run = require("halfmoon.commands.bench_run")("bert", { set = set }):train(1)
    for _, view in ipairs({ "x", "weak", "strong" }) do
      local lengths = select(3, run.state.model.encoder:tokens(run.batch[view]))
      assert.same({ 5, 9, 12 }, lengths:sort():tolist())
    end
  end)
end)
