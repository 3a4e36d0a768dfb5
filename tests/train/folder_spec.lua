local digits = require("tests.train.digits")
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local host = require("halfmoon.host")
local support = require("tests.support")

local RULE = support.read("tests/train/class_mean.lua")

local function same_file(a, b)
  assert.equal(files.digest(files.read(a)), files.digest(files.read(b)), a)
end

describe("a run's folder", function()
  it("holds the options, the split, the user's files, the metrics and the result", function()
    local folder = support.temporary_folder()
    local rule, out = support.write(folder .. "/mine.lua", RULE), folder .. "/a/b"
    local result =
      digits.run({ rule = rule, out = out, set = { evaluations = 3, ["data.clip"] = math.huge } })
    local description = files.read_json(out .. "/run.json")
    assert.same(
      { 1, hm.version, 0.99 },
      { description.format, description.version, description.options["rule.momentum"] }
    )
    assert.equal(RULE, files.read(("%s/code/%s/mine.lua"):format(out, files.digest(RULE):sub(1, 8))))
    assert.equal(3, select(2, files.read(out .. "/metrics.jsonl"):gsub('"validation": ', "")))
    assert.equal(result.weights, files.read_json(out .. "/result.json").weights)
    assert.equal(result.weights, hm.resume(out).weights)
    local set = { evaluations = 3, ["data.clip"] = math.huge, ["data.split"] = out .. "/split.csv" }
    assert.equal(result.weights, digits.run({ rule = rule, set = set }).weights, "the folder changes nothing")
  end)

  it("is never overwritten unasked, and --overwrite clears only halfmoon's files", function()
    local out = support.temporary_folder()
    digits.run({ out = out })
    support.write(out .. "/notes.txt", "mine")
    support.fails("already holds a run", digits.run, { out = out })
    digits.run({ out = out, overwrite = true, method = "supervised" })
    assert.same({ "mine" }, { files.read(out .. "/notes.txt"), host.inspect(out .. "/record") })
    local other = support.temporary_folder()
    support.write(other .. "/result.json", "theirs")
    support.fails("is not empty", digits.run, { out = other, overwrite = true })
    support.write(other .. "/run.json", "{}")
    support.fails("not a description", digits.run, { out = other, overwrite = true })
    assert.equal("theirs", files.read(other .. "/result.json"))
  end)

  it("has one writer at a time, and refuses a newer format", function()
    local out = support.temporary_folder()
    digits.start({ out = out })
    local lock = host.lock(out)
    support.fails("another halfmoon is writing", hm.resume, out)
    host.unlock(lock)
    support.write(out .. "/run.json", '{"format": 2}')
    support.fails("needs a newer halfmoon", hm.resume, out)
  end)
end)

describe("resume", function()
  local LINE = "run --dataset digits --labels 50 --steps 90 --method dast --rule gtr --save-every 0.02 "
    .. "--set rule.base=tests/train/class_mean.lua --threads 1 --out "
  local whole, reference

  setup(function()
    reference = support.temporary_folder()
    whole = support.result_of(LINE .. reference)
  end)

  local function expect_same_end(out)
    local result = support.result_of("resume " .. out, { before = "cd /;" })
    assert.same({ whole.weights, whole.history }, { result.weights, result.history })
    same_file(reference .. "/metrics.jsonl", out .. "/metrics.jsonl")
    assert.same(
      hm.replay({ reference, rule = "flexmatch" }).rows,
      hm.replay({ out, rule = "flexmatch" }).rows
    )
    assert.is_nil(table.concat(host.list_folder(out)):find("partial"))
  end

  it("ends on the same weights after kill -9 at any moment, again and again", function()
    local out, kills = support.temporary_folder(), 0
    math.randomseed(1)
    repeat
      local line = host.inspect(out .. "/run.json") and "resume " .. out or LINE .. out
      local patience = ("timeout -s KILL %.3f"):format(0.05 * 1.15 ^ kills * (1 + math.random() / 2))
      local status, _, problem = support.program(support.words(line, { before = patience }))
      assert.is_true(status == 0 or status == 137, problem)
      kills = kills + 1
    until status == 0
    expect_same_end(out)
  end)

  it("ends on the same weights after the disk fills", function()
    for _, blocks in ipairs({ 8, 400 }) do -- too few for the split, and for a checkpoint
      local out = support.temporary_folder()
      local status, _, problem =
        support.program(support.words(LINE .. out, { before = "ulimit -f " .. blocks .. ";" }))
      assert.equal(1, status)
      assert.matches(out .. "/.*: File too large", problem)
      expect_same_end(out)
    end
  end)

  it("refuses changed code unless asked, and changed data always", function()
    local folder = support.temporary_folder()
    local rule, out = support.write(folder .. "/mine.lua", RULE), folder .. "/out"
    local path = support.write(folder .. "/digits.csv", support.read("datasets/digits.csv"))
    local run = digits.start({ dataset = path, rule = rule, out = out }):train(10)
    support.write(rule, "error('must not run')")
    support.fails("mine.lua has changed since the run began", hm.resume, out)
    support.write(rule, (RULE:gsub("init = function%(self, task%)", "%0 self.added = 1")))
    support.write(path, "1" .. support.read(path):sub(2))
    support.fails("the data has changed", hm.resume, { out, allow_changed = true, quiet = true })
    support.write(path, support.read("datasets/digits.csv"))
    local result = hm.resume({ out, allow_changed = true, quiet = true })
    assert.equal(run:fork():train():result().weights, result.weights)
    assert.same({ { step = 10, set = { code = "changed" } } }, result.changes)
  end)

  it("goes on with options that changed during the run, and with a rule in memory", function()
    local out, rule = support.temporary_folder(), dofile("tests/train/class_mean.lua")
    local run =
      digits.start({ rule = rule, out = out }):train(5):set({ lr = 0.02, unlabelled_batch = 8 }):train(5)
    support.fails("'rule' was given as a Lua table", hm.resume, out)
    assert.equal(run:fork():train():result().weights, hm.resume({ out, rule = rule, quiet = true }).weights)
    assert.equal(5 * 256 + 19 * 8, hm.replay({ out, rule = "fixed" }).predictions)
  end)
end)
