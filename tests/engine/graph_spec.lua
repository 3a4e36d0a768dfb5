-- The neighbour search on data that lets it skip leaves, and propagation against golden values.
local hm = require("halfmoon")
local inputs = require("tests.engine.conformance.inputs")
local settings = require("halfmoon.engine.settings")
local support = require("tests.support")
local verify = require("tests.engine.conformance.ops.learning").knn.verify

local ROWS = 3001

local function clustered(width, clusters, spread)
  return hm.randn(clusters, width)[hm.randint(clusters, { ROWS })] + hm.randn(ROWS, width) * spread
end

-- stylua: ignore
local DATA = {
  ["unit clusters"] = function() return hm.normalize(clustered(8, 12, 0.1)) end,
  ["very tight clusters"] = function() return hm.normalize(clustered(5, 7, 1e-3)) end,
  ["duplicates"] = function() return clustered(3, 400, 0) end,
  ["rows of all lengths"] = function() return clustered(4, 9, 0.2) * hm.randn(ROWS, 1):exp() end,
  ["a cloud far from 0"] = function() return hm.randn(ROWS, 3) + 1000 end,
  ["a circle"] = function() return hm.normalize(hm.randn(ROWS, 2)) end,
}

describe("knn agrees with brute force, on any number of threads, for", function()
  for name, make in pairs(DATA) do
    it(name, function()
      hm.manual_seed(1)
      local z, k = make(), 11
      local found = settings.with({ threads = 1 }, hm.knn, z, k)
      verify(inputs.read(found), inputs.read(z), k)
      assert.is_true(found:equal(settings.with({ threads = 3 }, hm.knn, z, k)))
    end)
  end
end)

describe("knn and propagate give the golden values of", function()
  local golden = support.golden("dast_propagation")
  for _, case in ipairs(golden.cases) do
    it(case.name, function()
      local z = hm.tensor(golden.z)
      local neighbours = hm.knn(z, case.k)
      support.close(neighbours - 1, case.neighbours, 0)
      local spread = hm.propagate(hm.tensor(case.Y_hat), z, neighbours, case.mu, case.similarity_power)
      local totals = hm.tensor(case.C):sum(2, true)
      support.close(spread / totals, case.C_rownorm, 1e-4)
    end)
  end
end)
