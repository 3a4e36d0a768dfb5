-- The `wrn` and `vit` workloads: FixMatch on random images, with both views made in the step.
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local Images = require("halfmoon.engine.image")

local IMAGES = 1200

---@param folder string
---@param shape table<string, integer>
---@return string
local function write_images(folder, shape)
  for row = 1, IMAGES do
    local class = ("%s/%d"):format(folder, row % shape.classes)
    local pixels = hm.randint(255, { shape.side, shape.side, 3 }):to("u8")
    files.make_folder(class)
    files.write(("%s/%d.png"):format(class, row), Images.png(pixels))
  end
  return folder
end

---@param model string
---@param classes integer
---@param optimiser string
---@param ratio integer of unlabelled images to labelled ones
---@param on_cuda? table<string, integer>
---@return hm.Workload
local function workload(model, classes, optimiser, ratio, on_cuda)
  return {
    method = "fixmatch",
    model = model,
    options = { side = 32, classes = classes, batch = 16 },
    limits = {
      side = { 8, 512, whole = true },
      classes = { 2, 100, whole = true },
      batch = { 1, 1024, whole = true },
    },
    on_cuda = on_cuda,
    write = write_images,
    set = function(shape)
      return {
        optimiser = optimiser,
        unlabelled_batch = ratio * shape.batch,
        weight_decay = 5e-4,
        ["data.operations"] = 3,
        ["data.cutout"] = 0.5,
        ["method.apart"] = false,
      }
    end,
  }
end

return { wrn = workload("wrn-28-2", 10, "sgd", 7, { batch = 64 }), vit = workload("vit", 100, "adamw", 1) }
