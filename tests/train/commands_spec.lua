local digits = require("tests.train.digits")
local hm = require("halfmoon")
local interval = require("halfmoon.util.interval")
local json = require("halfmoon.engine.json")
local support = require("tests.support")

local function program(line)
  local words = {}
  for word in line:gmatch("%S+") do
    words[#words + 1] = word
  end
  return support.program(words)
end

local function result_of(line)
  local status, out, problems = program(line .. " --json")
  assert.equal(0, status, problems)
  return json.decode(out), out
end

describe("compare", function()
  it("uses Student's t", function()
    for freedom, t in pairs({ 12.706205, 4.302653, 3.182446, 2.776445, [9] = 2.262157, [100] = 1.983972 }) do
      support.close(interval.critical(freedom), t, 1e-6)
    end
  end)

  it("pairs seeds against the first row, and keeps the order asked for", function()
    local given =
      { method = "supervised,fixmatch", rule = "fixed,gtr", seeds = 3, set = "rule.threshold=0.3,0.9" }
    local rows, listed = hm.compare(digits.options(given)).rows, {}
    for i, row in ipairs(rows) do
      listed[i] = ("%s %s %s"):format(row.method, row.rule, row.options["rule.threshold"])
    end
    assert.same({
      "supervised nil nil",
      "fixmatch fixed 0.3",
      "fixmatch fixed 0.9",
      "fixmatch gtr 0.3",
      "fixmatch gtr 0.9",
    }, listed)
    assert.equal(digits.run({ seed = 3, set = "rule.threshold=0.3" }).test, rows[2].scores[3])
    local gains = hm.tensor(rows[2].scores) - hm.tensor(rows[1].scores)
    local mean, margin = gains:mean():item(), 4.302653 * gains:std():item() / math.sqrt(3)
    support.close(
      { rows[2].gain, rows[2].gain_low, rows[2].gain_high },
      { mean, mean - margin, mean + margin },
      1e-4
    )
  end)

  it("refuses an option that no row takes", function()
    support.fails(
      "did you mean 'method.beta'",
      hm.compare,
      digits.options({ method = "supervised,dast", set = "method.bta=1" })
    )
  end)
end)

describe("the command line", function()
  local RUN = "run --dataset digits --labels 50 --steps 24 "

  it("prints what hm.run returns, from launch to launch", function()
    local printed, returned =
      result_of(RUN .. "--method dast --rule gtr"), digits.run({ method = "dast", rule = "gtr" })
    assert.same({ "accuracy", 24, returned.weights }, { printed.metric, printed.steps, printed.weights })
    support.close(
      { printed.validation, printed.test, printed.coverage },
      { returned.validation, returned.test, returned.coverage }
    )
    assert.matches('"coverage": null', select(2, result_of(RUN .. "--method supervised")))
  end)

  it("keeps stdout to one object when a rule prints", function()
    local path = support.temporary_folder() .. "/loud.lua"
    support.write(path, "return { weigh = function(_, u) print(u.step) io.write('x') return u.score end }")
    assert.equal("loud", result_of(RUN .. "--rule " .. path).rule)
  end)

  it("lists, compares and benchmarks", function()
    assert.same({ "fixed", "gtr" }, result_of("list rules").names)
    assert.is_true(result_of("bench tabular --seconds 0 --set batch=16").median_ms > 0)
    local _, out =
      program("compare --dataset digits --labels 20,40 --steps 5 --seeds 2 --method supervised,dast")
    assert.matches("digits, 20 labels.*dast.*digits, 40 labels.*95%% interval", out)
  end)

  it("exits with 2 for a wrong call and 1 for a failure", function()
    local statuses = {
      [RUN .. "--metod dast"] = 2,
      [RUN .. "--method dst"] = 2,
      [RUN .. "--set lr"] = 2,
      [RUN .. "--threads many"] = 2,
      ["list rule"] = 2,
      ["rnu"] = 2,
      ["run --dataset absent.csv --labels 5"] = 1,
      [RUN .. "--set lr=1e30"] = 1,
      ["-e error('no')"] = 1,
    }
    for line, expected in pairs(statuses) do
      local status, out, problem = program(line)
      assert.same({ expected, "" }, { status, out }, line)
      assert.matches("^halfmoon: ", problem)
    end
  end)
end)
