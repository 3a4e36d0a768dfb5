local hm = require("halfmoon")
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
end)
