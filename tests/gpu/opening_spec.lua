local gpu = require("tests.gpu.support")
local support = require("tests.support")

if not gpu.machine then
  return pending("opening other GPUs and drivers: it needs the emulation")
end

local function run(device, name, value)
  local code = "hm.configure().device"
  return support.program({ "--device", device, "-e", code, environment = { [name] = value } })
end

describe("a GPU that cannot be used", function()
  for _, case in ipairs({
    { "HALFMOON_EMULATED_DRIVER", "0", "no NVIDIA driver is installed" },
    { "HALFMOON_EMULATED_DEVICES", "0", "no CUDA%-capable device" },
    { "HALFMOON_EMULATED_DRIVER", "11080", "the NVIDIA driver is too old: it runs CUDA 11.8", told = true },
    { "HALFMOON_EMULATED_SM", "70", "too old: halfmoon needs sm_75", told = true },
  }) do
    it("is an error if it was asked for: " .. case[3], function()
      local status, _, problem = run("cuda", case[1], case[2])
      assert.equal(1, status)
      assert.matches(case[3], problem)
      local _, chosen, remark = run("auto", case[1], case[2])
      assert.matches("cpu", chosen)
      assert.matches(case.told and "^Using the CPU, not the GPU: .*" .. case[3] or "^$", remark)
    end)
  end
end)
