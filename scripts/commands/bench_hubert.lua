-- The `hubert` workload: FixMatch on random sounds, with both views made in the step.
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local wav = require("halfmoon.util.wav")

local CLIPS, CLASSES, RATE = 200, 10, 16000

---@type hm.Workload
return {
  method = "fixmatch",
  model = "hubert",
  options = { milliseconds = 1000, batch = 4 },
  limits = { milliseconds = { 100, 30000, whole = true }, batch = { 1, 64, whole = true } },
  write = function(folder, shape)
    for row = 1, CLIPS do
      local class = ("%s/%d"):format(folder, row % CLASSES)
      local samples = hm.randint(-8000, 8000, { shape.milliseconds * RATE / 1000 }):tolist()
      files.make_folder(class)
      files.write(("%s/%d.wav"):format(class, row), wav(samples, RATE))
    end
    return folder
  end,
  set = function(shape)
    return {
      optimiser = "adamw",
      unlabelled_batch = shape.batch,
      weight_decay = 5e-4,
      ["data.seconds"] = shape.milliseconds / 1000,
      ["method.apart"] = false,
    }
  end,
}
