local digits = require("tests.train.digits")
local hm = require("halfmoon")
local interval = require("halfmoon.util.interval")
local summary = require("halfmoon.compare.summary")
local support = require("tests.support")

local function compare(changes)
  changes.seeds = changes.seeds or 2
  return hm.compare(digits.options(changes))
end

local function column(rows, key)
  local values = {}
  for i, row in ipairs(rows) do
    values[i] = row[key] or false
  end
  return values
end

describe("compare", function()
  it("uses Student's t", function()
    for freedom, t in pairs({ 12.706205, 4.302653, 3.182446, 2.776445, [9] = 2.262157, [100] = 1.983972 }) do
      support.close(interval.critical(freedom), t, 1e-6)
    end
  end)

  it("pairs seeds against the first row, and keeps the order asked for", function()
    local rows = compare({
      method = "supervised,fixmatch",
      rule = "fixed,gtr",
      seeds = 3,
      set = "rule.threshold=0.3,0.9",
    }).rows
    assert.same({
      "supervised",
      "fixmatch rule.threshold=0.3",
      "fixmatch rule.threshold=0.9",
      "fixmatch:gtr rule.threshold=0.3",
      "fixmatch:gtr rule.threshold=0.9",
    }, column(rows, "name"))
    assert.same(
      { "fixmatch", "fixed", { ["rule.threshold"] = 0.3 } },
      { rows[2].method, rows[2].rule, rows[2].options }
    )
    local alone = digits.run({ seed = 3, set = "rule.threshold=0.3" })
    assert.same({ alone.test, alone.weights }, { rows[2].scores[3], rows[2].weights[3] })
    local gains = hm.tensor(rows[2].scores) - hm.tensor(rows[1].scores)
    local mean, margin = gains:mean():item(), 4.302653 * gains:std():item() / math.sqrt(3)
    support.close(
      { rows[2].gain, rows[2].gain_low, rows[2].gain_high },
      { mean, mean - margin, mean + margin },
      1e-4
    )
  end)

  it("gives the same weights from workers, from one process and from a rule in memory", function()
    local path = "tests/train/class_mean.lua"
    local away = compare({ rule = path, threads = 2, fresh = true }).rows[1].weights
    assert.same(away, compare({ rule = path, threads = 1, fresh = true }).rows[1].weights)
    assert.same(away, compare({ rule = dofile(path), threads = 2 }).rows[1].weights)
  end)

  it("pairs rows only under one split", function()
    local result = compare({ method = "supervised,fixmatch", set = "data.imbalance=1,10" })
    local even, uneven = "digits, 50 labels, data.imbalance=1", "digits, 50 labels, data.imbalance=10"
    assert.same({ even, even, uneven, uneven }, column(result.rows, "group"))
    assert.same({ false, false, false, false }, column(result.rows, "chosen"))
    assert.same({ 0, 2 }, { result.rows[3].gain, #result.ranks })
  end)

  it("refuses an option that no row takes, and names the run that failed", function()
    support.fails("did you mean 'method.beta'", compare, { method = "supervised,dast", set = "method.bta=1" })
    local path = support.write(
      support.temporary_folder() .. "/bad.lua",
      "return { weigh = function(_, u)\n return u.probs end }"
    )
    for threads = 1, 2 do
      local message = support.fails("bad.lua:2", compare, { rule = "fixed," .. path, threads = threads })
      assert.matches("fixmatch:bad, seed %d.*shape %[256, 10%]", message)
    end
    support.write(path, "return { weigh = function() os.exit(3) end }")
    support.fails("ended without a result", compare, { rule = path, threads = 2 })
  end)
end)

describe("a summary", function()
  local function row(group, family, validation, scores)
    local mean, deviation = interval.of(scores)
    local fields = { group = group, family = family, name = family, validation = validation, scores = scores }
    fields.mean, fields.deviation, fields.options, fields.notes, fields.seconds = mean, deviation, {}, {}, 0
    fields.metric = "accuracy"
    return fields
  end

  it("chooses on validation, ranks the chosen cells, and calls noise by its name", function()
    local result = summary.whole({
      row("one", "a", 1, { 80, 82, 84 }),
      row("one", "b", 2, { 90, 92.1, 94 }),
      row("one", "b", 3, { 70, 72, 74.1 }),
      row("one", "c", 1, { 84, 80, 82 }),
      row("two", "a", 1, { 1, 1, 1 }),
      row("two", "b", 2, { 2, 2, 2 }),
      row("two", "b", 1, { 0, 0, 0 }),
      row("two", "c", 1, { 3, 3, 3 }),
    }, 3)
    assert.same({ false, "better", "worse", "noise" }, { unpack(column(result.rows, "verdict"), 1, 4) })
    assert.same({ false, false, true, false, false, true, false, false }, column(result.rows, "chosen"))
    assert.same({ (1.5 + 3) / 2, (3 + 2) / 2, (1.5 + 1) / 2 }, column(result.ranks, "rank"))
    assert.matches("c differs from a by no more than noise", hm.format(result))
  end)

  it("keeps names as text in every format", function()
    local result =
      summary.whole({ row("g", "=1+1,x", 1, { 1, 2 }), row("g", "a_b|<i>\\50%", 1, { 0, 0 }) }, 2)
    assert.matches([["'=1+1,x"]], hm.format(result, "csv"), 1, true)
    assert.matches(",-1.5,", hm.format(result, "csv"), 1, true)
    assert.matches([[a\_b\|\<i\>\\50%]], hm.format(result, "markdown"), 1, true)
    local latex = [[a\_b\textbar{}\textless{}i\textgreater{}\textbackslash{}50\%]]
    assert.matches(latex, hm.format(result, "latex"), 1, true)
  end)
end)

describe("a finished run", function()
  local folder, rule, helper, table_path

  before_each(function()
    folder = support.temporary_folder()
    helper = support.write(folder .. "/level_of_mine.lua", "return 0.5")
    rule = support.write(
      folder .. "/mine.lua",
      [[
      return { weigh = function(_, u) return u.score:ge(require("level_of_mine")) end }]]
    )
    table_path = support.write(folder .. "/digits.csv", support.read("datasets/digits.csv"))
  end)

  local function again(more)
    local line = "compare --dataset %s --labels 50 --steps 24 --seeds 2 --rule fixed,%s %s"
    return (support.result_of(line:format(table_path, rule, more or "")))
  end

  it("is reused only while its options, data and every Lua file are unchanged", function()
    local first = again()
    assert.equal(0, first.reused)
    local second = again("--threads 1")
    assert.same({ 4, first.rows }, { second.reused, second.rows })
    assert.equal(0, again("--fresh").reused)
    assert.equal(2, again("--set rule.threshold=0.9").reused)
    assert.equal(0, again("--set lr=0.0030000000000000005").reused)
    assert.equal(4, again("--seeds 3").reused)

    support.write(helper, "return 0.2")
    local edited = again()
    assert.equal(2, edited.reused)
    assert.are_not.same(first.rows[2].weights, edited.rows[2].weights)
    support.write(rule, support.read(rule) .. "\n")
    assert.equal(2, again().reused)
    support.write(table_path, "1" .. support.read(table_path):sub(2))
    assert.equal(0, again().reused)
  end)

  it("is not reused by another build", function()
    local copy = support.temporary_folder()
    local built = support.PROGRAM:match("^(.*)/bin/")
    assert.equal(
      0,
      os.execute(("cp -RL '%s/bin' '%s/lib' '%s/share' '%s'"):format(built, built, built, copy))
    )
    local program = support.PROGRAM
    finally(function()
      support.PROGRAM = program
    end)
    support.PROGRAM = copy .. "/bin/halfmoon"
    again()
    assert.equal(4, again().reused)
    local step = copy .. "/share/halfmoon/train/step.lua"
    support.write(step, support.read(step) .. "\n")
    assert.equal(0, again().reused)
  end)

  it("is kept in a comparison's folder, which resumes from anywhere", function()
    local out = folder .. "/out"
    local first = again("--out " .. out)
    assert.matches(
      "already holds a comparison",
      (select(3, support.program(("compare --dataset digits --labels 50 --out %s"):format(out))))
    )
    os.execute(("rm -r '%s/%s'"):format(out, first.rows[2].runs[1]))
    os.remove(("%s/%s/result.json"):format(out, first.rows[1].runs[2]))
    local resumed = support.result_of("resume out", { before = "cd " .. folder .. ";" })
    assert.equal(2, resumed.reused)
    assert.same(column(first.rows, "weights"), column(resumed.rows, "weights"))
    support.write(rule, support.read(rule) .. "\n")
    support.fails("mine.lua has changed", hm.resume, out)
  end)
end)
