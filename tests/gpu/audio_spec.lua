local files = require("halfmoon.engine.files")
local gpu = require("tests.gpu.support")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local support = require("tests.support")
local wav = require("halfmoon.util.wav")

if not gpu.is_present then
  return pending("sounds on a GPU: there is none")
end

describe("on a GPU, sounds", function()
  local folder = support.temporary_folder()
  for row = 1, 20 do
    local tone = (hm.arange(1000) * (0.2 + row % 2 + row / 100)):sin() * 8000
    files.make_folder(("%s/%d"):format(folder, row % 2))
    files.write(("%s/%d/%d.wav"):format(folder, row % 2, row), wav(tone:round():tolist(), 8000))
  end
  local set = { batch = 2, unlabelled_batch = 2, evaluations = 1, lr = 1e-3, ["rule.threshold"] = 0 }
  local small = { ["data.bands"] = 8, ["data.frames"] = 8, ["model.width"] = 8 }

  for model, more in pairs({ ["mel-cnn"] = small, ["tests/golden/pretrained/hubert"] = {} }) do
    it("train " .. model .. " as on the CPU", function()
      local function history(device)
        local given =
          { dataset = folder, labels = 4, steps = 2, model = model, set = options.merge(set, more) }
        return hm.run(options.merge(given, { device = device, precision = "f32", quiet = true })).history
      end
      support.close(history("cuda"), history("cpu"), 2e-3)
    end)
  end
end)
