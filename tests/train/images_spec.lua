-- Training on images: every method and rule, streaming, and the commands.
local evidence = require("halfmoon.report.evidence")
local hm = require("halfmoon")
local Images = require("halfmoon.engine.image")
local images = require("tests.data.images")
local options = require("halfmoon.util.options")
local support = require("tests.support")
local text = require("halfmoon.report.text")

local DATASET = images.colours(120, 8)
-- Small, and quick to grow confident. A pass is 2 steps.
local SET = { lr = 0.05, batch = 8, unlabelled_batch = 44, evaluations = 2, ["model.width"] = 8 }

local function small(changes, set)
  local given = { dataset = DATASET, labels = 9, steps = 6, quiet = true, set = options.merge(SET, set) }
  return options.merge(given, changes)
end

-- Straight through, against a fork and a checkpoint on the way.
local function ends_alike(given)
  local run, path = hm.start(given), support.temporary_folder() .. "/state.safetensors"
  run:train(3):fork():train(1):save(path)
  local result = run:train():result()
  assert.equal(result.weights, run:restore(path):train():result().weights)
  return result
end

describe("on images", function()
  for _, method in ipairs(hm.list("methods").names) do
    it(method .. " learns the colours", function()
      local result = hm.run(small({ method = method, steps = 50 }))
      assert.same({ "cnn", "accuracy", true }, { result.model, result.metric, result.test > 80 })
    end)
  end

  for _, method in ipairs({ "pseudo-label", "fixmatch", "dast", "dast+" }) do
    for _, rule in ipairs(hm.list("rules").names) do
      it(("%s with %s is forked and restored"):format(method, rule), function()
        local set = rule == "fixed" and { ["rule.threshold"] = 0.4 } or nil
        assert.is_true(ends_alike(small({ method = method, rule = rule }, set)).coverage > 0)
      end)
    end
  end

  it("a user's view gets the pixels", function()
    local function blanked(_, rows)
      assert.same({ 44, 8, 8, 3 }, rows.pixels.shape)
      return { pixels = 0 * rows.pixels }
    end
    local given = small({ rule = "softmatch" }, { ["view.strong"] = { apply = blanked } })
    assert.not_equal(hm.run(small({ rule = "softmatch" })).weights, hm.run(given).weights)
  end)

  it("the strong view stays out of the running moments, and the cosines are never trained", function()
    local function encoder_after(set)
      return hm.start(small({}, set)):train(1).state.model.encoder
    end
    local function moments(apart, cutout)
      return encoder_after({ ["method.apart"] = apart, ["data.cutout"] = cutout }).norm.running
    end
    assert.is_true(moments(true, 0):equal(moments(true, 1)))
    assert.is_false(moments(false, 0):equal(moments(false, 1)))
    local filters = encoder_after().stem.weight:reshape(32, -1)
    assert.is_true(filters:equal(encoder_after({ lr = 0 }).stem.weight:reshape(32, -1)))
    local unit = hm.normalize(filters) -- orthogonal, but for each one's negative
    support.close(unit:matmul(unit:transpose(1, 2)):abs():sum(2), hm.full({ 32 }, 2))
  end)

  it("a run is resumed, replayed and compared", function()
    local out = support.temporary_folder()
    hm.start(small({ rule = "flexmatch", out = out })):train(2)
    local resumed = hm.resume({ out, quiet = true })
    assert.equal(hm.run(small({ rule = "flexmatch" })).weights, resumed.weights)
    local replayed = hm.replay({ out, rule = "flexmatch", periods = 2 }).rows[1]
    support.close(replayed.history[2].coverage, resumed.coverage)
    local compared = hm.compare(small({ method = "supervised,flexmatch", seeds = 2, fresh = true }))
    support.close(compared.rows[2].scores[1], resumed.test)
  end)
end)

describe("images that stream from disk", function()
  it("give the weights that held ones do, on any number of threads", function()
    for _, method in ipairs({ "fixmatch", "dast" }) do
      local held = hm.run(small({ method = method, rule = "gtr" })).weights
      for threads = 1, 3 do
        local given = small({ method = method, rule = "gtr", threads = threads }, { ["data.memory"] = 0 })
        assert.equal(held, hm.run(given).weights)
      end
    end
  end)

  it("take memory that grows with neither the set nor the steps", function()
    local set = { ["data.size"] = 64, ["data.memory"] = 0.001, unlabelled_batch = 4 }
    local before = hm.memory()
    local run = hm.start(small({ steps = 40 }, set))
    assert.is_true(hm.memory() - before < 120 * 64 * 64 * 3 / 3)
    run:train(20)
    local early = hm.memory()
    run:train()
    assert.is_true(hm.memory() - early < 2 ^ 14)
  end)
end)

describe("pictures:", function()
  it("a page shows each wrong pseudo-label's image, without the data", function()
    local out, dataset = support.temporary_folder(), images.colours(60, 8)
    hm.run(small({ dataset = dataset, out = out, steps = 2 }, { lr = 0 }))
    local found, _, pixels = evidence.load(out .. "/evidence.safetensors"), images.read(dataset)
    images.within(dataset, "rm -r red")
    local page = support.read(hm.report({ out, figures = "svg", quiet = true }).page)
    assert.is_true(#found.mistakes > 5)
    for _, mistake in ipairs(found.mistakes) do
      local title = text.escape(("%s, not %s"):format(mistake.truth, mistake.label))
      local image = ('<img alt="%s" src="%s">'):format(
        title,
        text.png_address(Images.png(pixels[mistake.row]))
      )
      assert.truthy(page:find(image, 1, true))
    end
    assert.is_nil(page:find("<blue>", 1, true))
  end)

  it("an address holds its bytes in base 64", function()
    for bytes, digits in pairs({ foob = "Zm9vYg==", fooba = "Zm9vYmE=", ["\251\255\0"] = "+/8A" }) do
      assert.equal("data:image/png;base64," .. digits, text.png_address(bytes))
    end
  end)

  it("a sheet has each class with its views, and leaves the run as it was", function()
    local run, folder = hm.start(small()):train(2), support.temporary_folder()
    local sheet = support.read(run:sheet(folder .. "/a.svg", { images = 3, draws = 2 }))
    assert.equal(3 * (1 + 2 + 2 + 1), select(2, sheet:gsub("<image ", "")))
    assert.matches("&lt;blue&gt;.*green.*red.*plain.*weak.*strong.*tta", sheet)
    local first = run.data.parts.labelled[run.data.labels:eq(1)][1]:item()
    assert.truthy(sheet:find(text.png_address(Images.png(select(2, images.read(DATASET))[first])), 1, true))
    assert.matches("^\137PNG", support.read(run:sheet(folder .. "/a.png", { views = "strong" })))
    assert.equal(hm.run(small()).weights, run:train():result().weights)
    support.fails("did you mean 'weak'", run.sheet, run, folder .. "/a.png", { views = "week" })
    support.fails("digits holds none", run.sheet, hm.start({ dataset = "digits", labels = 50 }), "a.png")
  end)
end)
