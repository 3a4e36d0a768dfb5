-- Training on sounds: every method and rule, waves, and the commands.
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local sounds = require("tests.data.sounds")
local support = require("tests.support")

local contents = {}
for i = 1, 60 do
  contents[("%s/%d.wav"):format(({ "low", "middle", "high" })[i % 3 + 1], i)] = 250 * 4 ^ (i % 3) + i
end
local DATASET = sounds.folder(contents)
-- stylua: ignore
local SET = { batch = 8, unlabelled_batch = 20, evaluations = 2, ["data.bands"] = 8, ["data.frames"] = 8 }

local function small(changes, set)
  local given = { dataset = DATASET, labels = 9, steps = 6, quiet = true, set = options.merge(SET, set) }
  return options.merge(given, changes)
end

describe("on sounds", function()
  for _, method in ipairs(hm.list("methods").names) do
    it(method .. " learns the tones", function()
      local result = hm.run(small({ method = method, steps = 40 }))
      assert.same({ "mel-cnn", 100 }, { result.model, result.test })
    end)
  end

  for _, rule in ipairs(hm.list("rules").names) do
    it(rule .. " ends alike on any number of threads, and after a fork", function()
      local result = hm.run(small({ rule = rule, threads = 1 }))
      assert.is_true(result.coverage > 0)
      assert.equal(
        result.weights,
        hm.start(small({ rule = rule, threads = 3 })):train(3):fork():train():result().weights
      )
    end)
  end

  it("a user's view returns the form that the model reads", function()
    local function weights(apply)
      return hm.run(small({ rule = "softmatch" }, { ["view.strong"] = apply and { apply = apply } })).weights
    end
    local usual = weights(nil)
    assert.equal(
      usual,
      weights(function(_, _, draw)
        return draw("strong")
      end)
    )
    assert.not_equal(
      usual,
      weights(function(_, rows)
        return { mel = -rows.mel }
      end)
    )
    support.fails("the model reads 'mel'", weights, function(_, rows)
      return { wave = rows.wave }
    end)
    support.fails("'mel' has shape [20, 8, 8]", weights, function(_, rows)
      return { mel = rows.wave }
    end)
  end)

  it("a run is resumed, reported and compared", function()
    local out = support.temporary_folder()
    hm.start(small({ out = out }, { lr = 0 })):train(2)
    local resumed = hm.resume({ out, quiet = true })
    assert.equal(hm.run(small({}, { lr = 0 })).weights, resumed.weights)
    assert.matches("%a/%d+%.wav", support.read(hm.report({ out, figures = "svg", quiet = true }).page))
    local compared =
      hm.compare(small({ method = "supervised,fixmatch", seeds = 1, fresh = true }, { lr = 0 }))
    support.close(compared.rows[2].scores[1], resumed.test)
  end)

  it("a published model is fine-tuned on waves at its own rate", function()
    local run = hm.start(small({ model = "tests/golden/pretrained/hubert", steps = 2 }))
    local layer = run.state.model.encoder.convolutions[1].linear
    local before = layer.weight:detach():clone()
    run:train()
    assert.same({ 800, false }, { run.data.input.samples, layer.weight:equal(before) })
  end)

  it("a frozen one gives features of each view", function()
    local line = "run --model tests/golden/pretrained/wav2vec2 --labels 9 --steps 5 --set model.frozen=true"
    local args = { environment = { HALFMOON_CACHE = support.temporary_folder() } }
    local function weights(more)
      local command = ("%s --dataset %s %s"):format(line, DATASET, more)
      return support.result_of(command, options.merge(args)).weights
    end
    assert.not_equal(weights("--rule softmatch"), weights("--rule softmatch --set model.strong_views=1"))
  end)
end)
