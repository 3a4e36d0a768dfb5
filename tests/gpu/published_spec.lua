local gpu = require("tests.gpu.support")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local support = require("tests.support")
local texts = require("tests.data.texts")

if not gpu.is_present then
  return pending("texts and published models on a GPU: there is none")
end

describe("on a GPU", function()
  local TINY = "tests/golden/pretrained/"
  local topics = texts.save("topics.csv", texts.lines(texts.rows(120), "LABEL,TEXT\n"))
  local frozen = { ["model.frozen"] = true, ["model.strong_views"] = 1 }

  for name, changes in pairs({
    ngrams = { dataset = topics, set = { ["model.width"] = 4 } },
    bert = { dataset = topics, model = TINY .. "bert" },
    ["frozen bert"] = { dataset = topics, model = TINY .. "bert", set = frozen },
    vit = { model = TINY .. "vit" },
    dinov2 = { model = TINY .. "dinov2" },
    resnet = { model = TINY .. "resnet" },
    ["frozen dinov2"] = { model = TINY .. "dinov2", set = frozen },
  }) do
    it(name .. " trains as on the CPU", function()
      local given = gpu.options(changes.dataset and "table" or "image", changes)
      given.steps, given.set["data.size"], given.set["rule.threshold"] = 2, nil, 0
      local function loss(device)
        return hm.run(options.merge(given, { device = device })).history[1].logs.loss
      end
      support.close(loss("cuda"), loss("cpu"), 2e-3)
    end)
  end
end)
