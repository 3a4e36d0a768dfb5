-- Short runs of a tiny published model on made-up images, and altered copies of its folder.
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local Images = require("halfmoon.engine.image")
local options = require("halfmoon.util.options")
local support = require("tests.support")

local runs = { GOLDEN = "tests/golden/pretrained/" }

-- A folder of grey images in two classes, one dark and one light.
function runs.images(count)
  local folder = support.temporary_folder()
  hm.manual_seed(count)
  for i = 1, count do
    local class = folder .. (i % 2 == 0 and "/dark" or "/light")
    files.make_folder(class)
    local levels = hm.rand(8, 8, 1) * 100 + i % 2 * 150
    support.write(("%s/%d.png"):format(class, i), Images.png(levels:to("u8")))
  end
  return folder
end

function runs.given(dataset, model, set, more)
  local small = { batch = 8, unlabelled_batch = 8, evaluations = 2 }
  local given = { dataset = dataset, model = model, labels = 8, steps = 4, quiet = true, threads = 1 }
  return options.merge(given, { set = options.merge(small, set) }, more)
end

-- A copy of a golden model, after `change(tensors, config)`.
function runs.altered(name, change)
  local from, folder = runs.GOLDEN .. name, support.temporary_folder()
  local tensors, config = hm.load(from .. "/model.safetensors"), files.read_json(from .. "/config.json")
  change(tensors, config)
  hm.save(folder .. "/model.safetensors", tensors)
  files.write_json(folder .. "/config.json", config)
  support.write(folder .. "/preprocessor_config.json", support.read(from .. "/preprocessor_config.json"))
  return folder
end

return runs
