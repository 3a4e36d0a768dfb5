local hm = require("halfmoon")
local host = require("halfmoon.host")
local support = require("tests.support")

describe("doctor", function()
  it("names the devices, their paths and the libraries", function()
    local found = support.result_of("doctor --device cpu")
    assert.is_true(found.devices.cpu.available)
    assert.equal(found.chosen.instructions, found.devices.cpu.about)
    assert.matches("libdnnl", table.concat(found.libraries, " "))
    assert.equal(
      found.devices.cuda.available and "cuda" or "cpu",
      hm.doctor({ device = "auto" }).chosen.device
    )
  end)

  local module = host.engine:gsub("%.so$", "-cuda.so")
  local if_built = host.inspect(module) and it or pending
  if_built("loads the CUDA module, if it is built, as far as the driver", function()
    local environment = { HALFMOON_CUDA_MODULE = module, CUDA_VISIBLE_DEVICES = "" }
    local about = support.result_of("doctor --device cpu", { environment = environment }).devices.cuda.about
    assert.truthy(about:find("driver") or about:find("no CUDA%-capable device"), about)
  end)
end)
