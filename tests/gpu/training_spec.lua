local agreement = require("tests.gpu.agreement")
local gpu = require("tests.gpu.support")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local support = require("tests.support")

if not gpu.is_present then
  return pending("training on a GPU: there is none")
end

local SMALL_MODELS = {
  { "table", "mlp", { ["model.width"] = 16 } },
  { "table", "transformer", { ["model.depth"] = 1 } },
  { "image", "cnn", { ["model.width"] = 8, ["model.depth"] = 1 } },
  { "image", "wrn", { ["model.depth"] = 10, ["model.widen"] = 1 } },
  { "image", "vit", { ["model.depth"] = 1, ["model.width"] = 64, ["model.heads"] = 1, ["model.patch"] = 4 } },
  { "graph", "resgcn", { ["model.depth"] = 2, ["model.width"] = 16 } },
  { "graph", "gin", { ["model.depth"] = 2, ["model.width"] = 8 } },
}

-- Trains on both devices, and compares what is reported.
local function expect_same_run(given)
  local actual, expected = hm.run(given), hm.run(options.merge(given, { device = "cpu" }))
  assert.equal("cuda", actual.hardware.device)
  support.close(actual.history, expected.history, 2e-3)
  return actual
end

describe("on a GPU", function()
  for _, case in ipairs(SMALL_MODELS) do
    local modality, model, set = unpack(case)
    it(model .. " has the CPU's gradients, and trains as it does", function()
      local given = gpu.options(modality, { model = model, steps = 2, set = set })
      given.set["rule.threshold"] = 0
      local expected = agreement.first_step(given, { device = "cpu" })
      for precision, most in pairs({ f32 = 1e-3, bf16 = 0.4 }) do
        local distance, place =
          agreement.distance(agreement.first_step(given, { precision = precision }), expected)
        assert(distance < most, ("%s: %s is off by %g"):format(precision, place, distance))
      end
      expect_same_run(given)
    end)
  end

  local function on_table(changes)
    return gpu.options(
      "table",
      options.merge(changes, { set = options.merge({ ["model.width"] = 8 }, changes.set) })
    )
  end

  for _, method in ipairs(hm.list("methods").names) do
    it("the method " .. method .. " trains as on the CPU", function()
      expect_same_run(on_table({ method = method, steps = 2, set = { unlabelled_batch = 30 } }))
    end)
  end

  for _, rule in ipairs({ "semireward", "gtr", "gtr-reward" }) do -- the others are those of methods
    it("the rule " .. rule .. " trains as on the CPU", function()
      expect_same_run(on_table({ rule = rule, steps = 4, set = { unlabelled_batch = 30 } }))
    end)
  end

  it("a user's rule, view and data set need no change", function()
    local made_outside = hm.full({ 10 }, 0.1)
    local rule = hm.rule({
      name = "outside",
      weigh = function(_, u)
        return u.score:ge(made_outside[u.label])
      end,
    })
    local view = hm.view({
      name = "sparse",
      apply = function(_, graphs)
        return graphs:keep(hm.rand(#graphs.nodes):gt(0.3):logical_or(graphs:degrees():gt(2)))
      end,
    })
    local set = { ["model.width"] = 8, ["model.depth"] = 1, ["view.strong"] = view }
    set["data.weak"], set["data.weak_kind"] = 0.2, "attr-mask"
    expect_same_run(gpu.options("graph", { rule = rule, steps = 2, set = set }))
    local dataset = hm.dataset({
      name = "blobs",
      build = function()
        return hm.randn(60, 3), hm.randint(2, { 60 })
      end,
    })
    expect_same_run(on_table({ dataset = dataset }))
  end)

  it("images give the same bits from the device, from the host and from their files", function()
    local settings = require("halfmoon.engine.settings")
    local given = gpu.options("image", { steps = 2, set = { ["model.width"] = 4, ["model.depth"] = 1 } })
    local resident = hm.start(given)
    local has_room = stub(settings, "has_room", false)
    local on_host = hm.start(given)
    has_room:revert()
    given.set["data.memory"] = 0
    local places = { resident.data.training.store.held.device, on_host.data.training.store.held.device }
    assert.same({ "cuda", "cpu" }, places)
    local weights = resident:train():result().weights
    assert.same({ weights, weights }, { on_host:train():result().weights, hm.run(given).weights })
  end)

  for _, case in ipairs({
    { "table", "flexmatch", { ["model.width"] = 8 } },
    { "table", "freematch", { ["model.width"] = 8, clip = 1 } },
    {
      "table",
      "dast",
      { ["model.width"] = 8, ["method.warmup_epochs"] = 0, ["method.refresh_epochs"] = 1e6 },
    },
    { "image", "softmatch", { ["model.width"] = 4, ["model.depth"] = 1 } },
    { "graph", "fixmatch", { ["model.width"] = 8, ["model.depth"] = 1 } },
  }) do
    local check = gpu.machine and it or pending
    check(("the host never waits inside a step of %s on a %s"):format(case[2], case[1]), function()
      local run = hm.start(gpu.options(case[1], { method = case[2], steps = 100, set = case[3] })):train(1)
      local step, waits = require("halfmoon.train.step"), {}
      local take = step.take
      local counting = stub(step, "take", function(...)
        local before = gpu.machine.waits
        take(...)
        waits[#waits + 1] = gpu.machine.waits - before
      end)
      run:train(2)
      counting:revert()
      assert.same({ 0, 0 }, waits)
    end)
  end
end)
