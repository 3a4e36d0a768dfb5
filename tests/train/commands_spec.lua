local digits = require("tests.train.digits")
local support = require("tests.support")

local program, result_of = support.program, support.result_of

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
    assert.matches("mlp,.*transformer,vit", table.concat(result_of("list models").names, ","))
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
      [RUN .. "--record"] = 2,
      ["compare --dataset digits --labels 50 --format html"] = 2,
      ["resume absent"] = 1,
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
