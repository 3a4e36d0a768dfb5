local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local runs = require("tests.pretrained.runs")
local support = require("tests.support")

describe("frozen features", function()
  local MODEL, CACHE, images = runs.GOLDEN .. "dinov2", files.cache_folder() .. "/features", nil
  local function given(set, more)
    return runs.given(images, MODEL, options.merge({ ["model.frozen"] = true }, set), more)
  end
  local function block(first)
    return ("%s/%s/%d"):format(CACHE, host.list_folder(CACHE)[1], first)
  end
  setup(function()
    images = runs.images(260) -- two blocks
  end)
  before_each(function()
    files.remove(CACHE)
  end)

  it("are the backbone's own outputs, standardised", function()
    local whole = hm.start(runs.given(images, MODEL))
    local function outputs(rows)
      return whole.state.model.encoder(rows):detach()
    end
    local centred = outputs(whole.data.test.rows) - outputs(whole.data.training):mean(1)
    local expected = centred / (centred * centred):mean(2, true):sqrt()
    support.close(hm.start(given()).data.test.rows.features, expected, 1e-3)
  end)

  it("give each row its own draws of a view", function()
    local set = { ["model.weak_views"] = 3, ["data.crop"] = 0, ["data.flip"] = false }
    local data, index = hm.start(given(set)).data, hm.arange(200, 1, -7)
    support.close(data:view("weak", index).features, data:view("plain", index).features, 1e-3)
    data = hm.start(given({ ["model.strong_views"] = 2, ["model.noise"] = 0 })).data
    local seen = {}
    for _, value in ipairs(data:view("strong", hm.ones(40, "i32")).features:select(2, 1):tolist()) do
      seen[value] = true
    end
    assert.equal(2, #names.sorted(seen))
  end)

  it("may take a near neighbour as the strong view", function()
    local data = hm.start(given({ ["model.neighbours"] = 3, ["model.noise"] = 0 })).data
    local features = data.training.features
    local function nearest(some, count)
      return (select(2, (some:unsqueeze(2) - features):square():sum(3):topk(count, 2, false)))
    end
    local drawn = nearest(data:view("strong", hm.full({ 60 }, 7, "i32")).features, 1):flatten()
    assert.same(
      nearest(features:narrow(1, 7, 1), 4):flatten():sort():tolist(),
      drawn:bincount():nonzero():flatten():tolist()
    )
  end)

  it("are read from the cache, and made again where it is damaged or of another format", function()
    local set = { ["model.strong_views"] = 1 }
    local first, path = hm.run(given(set)).weights, block(1) .. "/plain-1.safetensors"
    assert.equal(first, hm.run(given(set)).weights)
    local tensors, note = hm.load(path)
    hm.save(path, { features = -tensors.features }, note)
    assert.not_equal(first, hm.run(given(set)).weights)
    hm.save(path, { features = -tensors.features }, "halfmoon features 0")
    support.write(block(251) .. "/strong-1.safetensors", "cut short")
    assert.equal(first, hm.run(given(set)).weights)
  end)

  it("are shared by seeds and copies of a model, but not by other weights, sizes or images", function()
    local function entries(set, more)
      hm.start(given(set, more))
      return #host.list_folder(CACHE)
    end
    assert.equal(1, entries())
    assert.equal(1, entries({ ["data.validation"] = 0.2 }, { seed = 2 }))
    assert.equal(1, entries(nil, { model = MODEL .. "/../dinov2/" }))
    assert.equal(2, entries({ ["data.size"] = 8 }))
    assert.equal(3, entries(nil, { dataset = runs.images(30) }))
    local copy = runs.altered("dinov2", function() end)
    assert.equal(4, entries(nil, { model = copy }))
    local tensors = hm.load(copy .. "/model.safetensors")
    tensors["layernorm.bias"]:add_(1)
    hm.save(copy .. "/model.safetensors", tensors)
    assert.equal(5, entries(nil, { model = copy }))
  end)

  it("are made only for a sample, which every seed shares", function()
    local function rows(seed)
      local parts = hm.start(given({ ["data.sample"] = 50 }, { seed = seed })).data.parts
      return hm.cat({ parts.training, parts.validation, parts.test }):sort():tolist()
    end
    assert.equal(50, #rows(1))
    assert.same(rows(1), rows(2))
    assert.is_nil((host.inspect(block(251))))
  end)

  it("take a view of the user's, and do not keep it", function()
    local negative = hm.view({
      apply = function(_, rows)
        rows.pixels = -rows.pixels
        return rows
      end,
    })
    local data, index = hm.start(given({ ["view.weak"] = negative })).data, hm.arange(5)
    assert.is_false(data:view("weak", index).features:allclose(data:view("plain", index).features))
    assert.same({ "plain-1.safetensors" }, host.list_folder(block(1)))
  end)

  it("train under every method and rule", function()
    for kind, listed in pairs({ method = hm.list("methods").names, rule = hm.list("rules").names }) do
      for _, name in ipairs(listed) do
        assert.equal(4, hm.run(given(nil, { [kind] = name })).steps, name)
      end
    end
    assert.equal(100, hm.run(given({ lr = 0.05, ["model.width"] = 16 }, { steps = 40 })).test)
  end)

  it("resume and compare with the same bits", function()
    local set, out = { ["model.strong_views"] = 2 }, support.temporary_folder() .. "/run"
    local compared = hm.compare(given(set, { seeds = 2, threads = 2, fresh = true }))
    local whole = hm.run(given(set))
    assert.equal(whole.test, compared.rows[1].scores[1])
    hm.start(given(set, { out = out })):train(2)
    files.remove(CACHE)
    assert.equal(whole.weights, support.result_of("resume " .. out, { before = "cd /;" }).weights)
  end)
end)
