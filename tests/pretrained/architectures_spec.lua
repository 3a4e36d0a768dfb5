local hm = require("halfmoon")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")
local step = require("tests.pretrained.step")
local support = require("tests.support")

local GOLDEN = "tests/golden/pretrained/"

describe("a tiny random", function()
  for _, name in ipairs(host.list_folder(GOLDEN)) do
    it(name .. " has the hidden states and gradients that transformers gives", function()
      local expected = hm.load(GOLDEN .. name .. "/expected.safetensors")
      local ours = step(GOLDEN .. name, expected)
      expected.input, expected.probe = nil, nil
      assert.same(names.sorted(expected), names.sorted(ours))
      for key, tensor in pairs(expected) do
        support.close({ [key] = ours[key] }, { [key] = tensor }, 2e-4)
      end
    end)
  end
end)
