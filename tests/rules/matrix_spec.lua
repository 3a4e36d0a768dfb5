-- Every rule under every method that selects pseudo-labels, alone and inside every wrapper.
local digits = require("tests.train.digits")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local support = require("tests.support")

local METHODS = { "pseudo-label", "fixmatch", "dast" }
local WRAPPERS = { "gtr", "gtr-reward", "semireward" }
local EXAMPLES = { "margin", "dash", "adamatch", "energy", "debiaspl", "aligned", "doubt" }
-- Small, and quick to grow confident. A pass is 2 steps; DAST refreshes at steps 3 and 6.
local SET = { lr = 0.05, unlabelled_batch = 72, evaluations = 1, ["model.width"] = 32 }
local DAST = { ["method.refresh_epochs"] = 60, ["method.k"] = 10 }

local folder, lines = support.temporary_folder(), {}
for line in io.lines("datasets/digits.csv") do
  lines[#lines + 1] = #lines < 200 and line or nil
end
local DATASET = support.write(folder .. "/digits.csv", table.concat(lines, "\n"))

-- Six steps straight through, against three, a fork, one more, a checkpoint and the last two.
local function ends_alike(method, rule, set)
  set = options.merge(SET, method == "dast" and DAST or nil, set)
  local run =
    digits.start({ dataset = DATASET, labels = 20, method = method, rule = rule, steps = 6, set = set })
  local path = folder .. "/state.safetensors"
  run:train(3):fork():train(1):save(path)
  local result = run:train():result()
  assert.equal(result.weights, run:restore(path):train():result().weights)
  return result
end

describe("a run that is forked and restored ends on the same weights with", function()
  for _, method in ipairs(METHODS) do
    for _, rule in ipairs(hm.list("rules").names) do
      it(method .. " and " .. rule, function()
        local result = ends_alike(method, rule, rule == "fixed" and { ["rule.threshold"] = 0.2 } or nil)
        assert.is_true(result.coverage > 0 and result.history[1].logs.threshold ~= nil)
      end)

      for _, wrapper in ipairs(WRAPPERS) do
        it(("%s and %s inside %s"):format(method, rule, wrapper), function()
          local result = ends_alike(method, wrapper, { ["rule.base"] = rule })
          assert.is_true(result.coverage > 0 and result.coverage < 100)
          assert.is_true(wrapper == "semireward" or result.history[1].logs.grouped > 0)
        end)
      end
    end
  end

  for i, example in ipairs(EXAMPLES) do
    it("the example " .. example, function()
      local path = "docs/examples/" .. example .. ".lua"
      assert.equal(example, ends_alike(METHODS[i % 3 + 1], path).rule)
      ends_alike(METHODS[(i + 1) % 3 + 1], WRAPPERS[i % 3 + 1], { ["rule.base"] = path })
    end)
  end
end)
