-- Every op against its rows in conformance/ops/; conformance/check.lua says what a row holds.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local check = require("tests.engine.conformance.check")
local names = require("halfmoon.engine.names")
local settings = require("halfmoon.engine.settings")

local entries, families = {}, {}
for _, file in ipairs(require("halfmoon.host").list_folder("tests/engine/conformance/ops")) do
  local family = file:gsub("%.lua$", "")
  for name, entry in pairs(require("tests.engine.conformance.ops." .. family)) do
    entries[name], families[name] = entry, family
  end
end

local devices = {}
for _, device in ipairs(names.sorted(settings.DEVICES)) do
  devices[#devices + 1] = C.hm_device_available(settings.DEVICES[device]) and device or nil
end

describe("the op table", function()
  it("has rows for every op, and every op runs on every device", function()
    local count = 0
    while C.hm_op_at(count + 1) ~= nil do
      count = count + 1
      local name = ffi.string(C.hm_op_get_name(C.hm_op_at(count)))
      assert(entries[name] and entries[name][1], name .. " has no rows")
      for _, device in ipairs(devices) do
        assert(
          C.hm_op_runs_on(C.hm_op_at(count), settings.DEVICES[device]),
          name .. " does not run on " .. device
        )
      end
    end
    assert.equal(#names.sorted(entries), count)
  end)
end)

for _, device in ipairs(devices) do
  for _, name in ipairs(names.sorted(entries)) do
    describe(("on %s, %s"):format(device, families[name]), function()
      for i, row in ipairs(entries[name]) do
        it(("%s, row %d"):format(name, i), function()
          settings.with({ device = device }, check, name, entries[name], row)
        end)
      end
    end)
  end
end
