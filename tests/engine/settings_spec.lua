local hm = require("halfmoon")
local settings = require("halfmoon.engine.settings")
local support = require("tests.support")

describe("settings", function()
  it("hold inside `with`, and come back after an error", function()
    local before = settings.describe()
    local inside = settings.with({ threads = 3, precision = "bf16" }, settings.describe)
    assert.same({ 3, "bf16" }, { inside.threads, inside.precision })
    support.fails("stop", settings.with, { threads = 3, precision = "bf16" }, error, "stop")
    assert.same(before, settings.describe())
  end)

  it("change nothing when one is wrong", function()
    local before = settings.describe()
    support.fails("did you mean 'threads'?", hm.configure, { thread = 1 })
    support.fails("from 0 to 256", hm.configure, { threads = -1, precision = "bf16" })
    support.fails("unknown precision 'half'", hm.configure, { threads = 3, precision = "half" })
    assert.same(before, settings.describe())
  end)

  it("follow HALFMOON_ISA", function()
    local _, out = support.program({
      "-e",
      "print(hm.configure().instructions)",
      environment = { HALFMOON_ISA = "portable" },
    })
    assert.equal("portable\n", out)
  end)
end)
