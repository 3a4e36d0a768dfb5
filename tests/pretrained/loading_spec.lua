local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local names = require("halfmoon.engine.names")
local runs = require("tests.pretrained.runs")
local support = require("tests.support")

describe("a published model", function()
  local images
  setup(function()
    images = runs.images(40)
  end)
  local function start(model, set, more)
    return hm.start(runs.given(images, model, set, more))
  end

  it("tells the data its side, channels and means", function()
    local pixels = start(runs.GOLDEN .. "vit").data.test.rows.pixels
    assert.same({ 12, 12, 3 }, { unpack(pixels:size(), 2) })
    support.close((pixels:select(4, 1) - pixels:select(4, 3)):mean():item(), (0.6 - 0.4) / 0.5)
    assert.equal(16, start(runs.GOLDEN .. "vit", { ["data.size"] = 16 }).data.input.width)
    support.fails("a multiple of the model's patch, 4", start, runs.GOLDEN .. "vit", { ["data.size"] = 10 })
    support.fails("takes image data", start, runs.GOLDEN .. "vit", nil, { dataset = "digits" })
  end)

  it("is refused with a tensor or a setting that does not fit", function()
    local function refused(message, tensor, value, config)
      local folder = runs.altered("vit", function(tensors, own)
        tensors[tensor or "none"] = value
        for key, setting in pairs(config or {}) do
          own[key] = setting
        end
      end)
      assert.truthy(support.fails(message, start, folder):find(folder, 1, true))
    end
    refused("'layernorm.bias' is missing", "layernorm.bias")
    refused("'extra' has no place", "extra", hm.ones(1))
    refused("'layernorm.bias' has shape [9]", "layernorm.bias", hm.ones(9))
    refused("not finite", "layernorm.bias", hm.ones(8) / 0)
    refused("holds integers", "layernorm.bias", hm.ones(8, "u8"))
    refused("given twice", "vit.layernorm.bias", hm.ones(8))
    refused("has no place", nil, nil, { num_hidden_layers = 1 })
    refused("'hidden_size' must be a whole number", nil, nil, { hidden_size = "8" })
    refused("'hidden_act' is relu, and only gelu", nil, nil, { hidden_act = "relu" })
    refused("its model_type is 'gpt2'", nil, nil, { model_type = "gpt2" })
    support.fails("it has no config.json", start, images)
  end)

  it("is the same from shards, under a task's head, and never from a pickle", function()
    local folder, shards, map = runs.altered("vit", function() end), { {}, {} }, {}
    local tensors = hm.load(folder .. "/model.safetensors")
    os.rename(folder .. "/model.safetensors", folder .. "/pytorch_model.bin")
    support.fails("are never read", start, folder)
    for i, name in ipairs(names.sorted(tensors)) do
      shards[i % 2 + 1]["vit." .. name], map["vit." .. name] = tensors[name], "part" .. i % 2 + 1
    end
    shards[1]["classifier.weight"] = hm.ones(3, 8)
    hm.save(folder .. "/part1", shards[1])
    hm.save(folder .. "/part2", shards[2])
    files.write_json(folder .. "/model.safetensors.index.json", { weight_map = map })
    assert.equal(start(runs.GOLDEN .. "vit"):result().weights, start(folder):result().weights)
    files.write_json(folder .. "/model.safetensors.index.json", { weight_map = { a = "../part1" } })
    support.fails("a file in the same folder", start, folder)
  end)

  it("learns more slowly towards its input", function()
    local set =
      { lr = 0.01, warmup = 0, weight_decay = 0, ["model.rate"] = 0.5, ["model.layer_decay"] = 0.25 }
    local run = start(runs.GOLDEN .. "vit", set)
    local model, moves = run.state.model, {}
    local watched =
      { model.classifier, model.encoder.blocks[2].up, model.encoder.blocks[1].up, model.encoder.patches }
    for i, layer in ipairs(watched) do
      moves[i] = layer.weight:detach():clone()
    end
    run:train(1)
    for i, layer in ipairs(watched) do -- Adam's first step moves a weight by its rate
      moves[i] = (layer.weight:detach() - moves[i]):abs():max():item() / 0.01
    end
    support.close(moves, { 1, 1 / 2, 1 / 8, 1 / 32 }, 1e-3)
  end)

  it("leaves fixed layers as they are, moments included, and resumes", function()
    local set, out = { ["model.fixed_layers"] = 2 }, support.temporary_folder() .. "/run"
    local run, before = start(runs.GOLDEN .. "resnet", set), {}
    for path, tensor in pairs(run.state.model.encoder:state_dict()) do
      before[path] = tensor:clone()
    end
    for path, tensor in pairs(run:train().state.model.encoder:state_dict()) do
      assert.equal(not path:find("^blocks%.[23]"), tensor:equal(before[path]), path)
    end
    start(runs.GOLDEN .. "resnet", set, { out = out }):train(2)
    assert.equal(run:result().weights, hm.resume({ out, quiet = true }).weights)
    support.fails("the model has 4 layers", start, runs.GOLDEN .. "resnet", { ["model.fixed_layers"] = 5 })
  end)
end)
