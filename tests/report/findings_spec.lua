local findings = require("halfmoon.report.findings")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")

-- A finished run of 8 evaluations on classes a, b, ...; `early` stands for the first half's figures.
local function kinds(changes)
  local given = options.merge({ expected = { 50, 50 }, coverage = 70, precision = 90, steps = 8 }, changes)
  local history, names, classes, found = {}, {}, {}, {}
  for class, share in ipairs(given.kept or given.expected) do
    names[class], classes[class] = string.char(96 + class), { share = share, coverage = given.coverage }
  end
  for step = 1, given.steps do
    local entry =
      { step = step, coverage = given.coverage, precision = given.precision or nil, classes = classes }
    history[step] = options.merge(entry, step <= 4 and given.early or nil)
  end
  local truth = (hm.arange(40) % #names + 1):int()
  local evidence = { classes = names, expected = given.expected, schedule = 8, test_truth = truth }
  evidence.test_label = given.predicts and hm.full_like(truth, given.predicts) or truth
  local record = { history = history, evidence = evidence, result = { steps = given.steps } }
  for i, finding in ipairs(findings.of_run(record)) do
    found[i] = finding.kind
  end
  return table.concat(found, ", ")
end

describe("findings", function()
  it("name a collapse", function()
    assert.equal("collapse", kinds({ kept = { 92, 8 } }))
    assert.equal("collapse", kinds({ expected = { 25, 25, 25, 25 }, kept = { 33, 33, 33, 1 } }))
    assert.equal("collapse", kinds({ expected = { 85, 15 }, kept = { 100, 0 } }))
    assert.equal("collapse", kinds({ predicts = 2 }))
  end)

  it("take imbalanced data for what it is", function()
    assert.equal("", kinds({ expected = { 83, 17 }, kept = { 97, 3 } }))
    assert.equal("", kinds({ expected = { 98, 2 }, kept = { 100, 0 } }))
    assert.equal("", kinds({ expected = { 49, 36, 10, 3, 2 }, kept = { 58, 36, 6, 0, 0 } }))
  end)

  it("name a threshold that nothing passes, but not a slow start", function()
    assert.equal("nothing passes", kinds({ coverage = 0.5, kept = { 100, 0 } }))
    assert.equal("", kinds({ early = { coverage = 0 } }))
    assert.equal("", kinds({ coverage = 0, steps = 3 }))
  end)

  it("name a threshold that everything passes, but not an easy task", function()
    assert.equal("everything passes", kinds({ coverage = 100, precision = 99 }))
    assert.equal("everything passes", kinds({ coverage = 99.5, precision = 70, early = { coverage = 50 } }))
    assert.equal("", kinds({ coverage = 99.5, precision = 99, early = { coverage = 50 } }))
    assert.equal("", kinds({ coverage = 99.5, precision = false, early = { coverage = 50 } }))
  end)

  it("name a result below the supervised one, and say how sure that is", function()
    local function sentence(scores, supervised)
      return findings.against_supervised("accuracy", scores, supervised).sentence
    end
    assert.is_nil(findings.against_supervised("accuracy", { 80 }, { 80.001 }))
    assert.matches("is 78.00, against 80.00 .* One seed", sentence({ 78 }, { 80 }))
    assert.matches("%-7.48 to %-2.52, so it is not noise", sentence({ 74, 75, 76 }, { 80, 80, 80 }))
    assert.matches("may be noise", sentence({ 70, 85, 82 }, { 80, 80, 80 }))
  end)
end)
