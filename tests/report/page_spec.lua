local digits = require("tests.train.digits")
local evidence = require("halfmoon.report.evidence")
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local host = require("halfmoon.host")
local options = require("halfmoon.util.options")
local support = require("tests.support")

-- A small table of well-separated classes; a share `hidden` of its rows have no label.
local function write_table(classes, rows, hidden)
  local lines = { "x,y,<i>,class" }
  for row = 1, rows do
    local class = row % #classes + 1
    local label = row > rows * (1 - (hidden or 0)) and "" or classes[class]
    lines[row + 1] = ("%f,%f,<b>&,%s"):format(class + math.sin(row), class % 2 + math.cos(3 * row), label)
  end
  return support.write(support.temporary_folder() .. "/table.csv", table.concat(lines, "\n"))
end

local SMALL = { dataset = write_table({ "a", "b", "c" }, 150), labels = 12, steps = 12, quiet = true }

local function small(changes)
  return options.merge(SMALL, { out = support.temporary_folder() }, changes)
end

local function run(changes)
  local given = small(changes)
  return given.out, hm.run(given)
end

-- Returns the page's text, the findings as one text, and the figures' names.
local function report(folder)
  local made = hm.report({ folder, figures = "svg", quiet = true })
  local figures = table.concat(made.figures, " "):gsub("%S*/", ""):gsub("%.svg", "")
  return support.read(made.page), table.concat(made.findings, "\n"), figures
end

local function edit(path, change)
  local value = files.read_json(path)
  change(value)
  files.write_json(path, value)
end

local function has(page, fragment)
  assert(page:find(fragment, 1, true), "missing: " .. fragment:sub(1, 200))
end

describe("a run's page", function()
  it("has every figure and no alarm for a healthy run, and stands alone", function()
    local folder = support.temporary_folder()
    local result = digits.run({ method = "flexmatch", rule = "gtr", steps = 150, out = folder })
    local page, found, figures = report(folder)
    assert.equal("", found)
    for name in
      ("validation loss coverage-precision threshold density group-share confusion tsne"):gmatch("%S+")
    do
      has(page, support.read(("%s/figures/%s.svg"):format(folder, name)):sub(1, -2))
    end
    has(figures, "log-tau-beta")
    has(page, ">group_boundary</text>")
    has(page, ("<dd>%.2f</dd>"):format(result.test))
    has(page, ("<dd>%.2f</dd>"):format(digits.run({ method = "supervised", steps = 150 }).test))
    for _, outside in ipairs({ "<script", "src=", "href=", "url(", "@import" }) do
      assert.is_nil(page:find(outside, 1, true))
    end
    local kept = evidence.load(folder .. "/evidence.safetensors")
    support.close(100 * kept.test_label:eq(kept.test_truth):float():mean():item(), result.test)
    has(page, ('<td class="plain">%d</td>'):format(kept.mistakes[1].row))
  end)

  it("writes PNG by default, and the formats asked for", function()
    local folder = run({ method = "supervised" })
    assert.equal(folder .. "/figures/confusion.png", hm.report(folder .. "/").figures[1])
    local status, out = support.program({ "report", folder, "--figures", "pdf,svg", "--json" })
    assert.equal(0, status)
    has(out, "validation.pdf")
    assert.equal(
      "confusion.pdf confusion.png confusion.svg",
      table.concat(host.list_folder(folder .. "/figures"), " ", 1, 3)
    )
    support.fails("did you mean 'png'", hm.report, { folder, figures = "pgn" })
  end)

  it("names what went wrong", function()
    has(select(2, report((run({ set = "rule.threshold=1.01" })))), "Nothing passes")
    local stubborn = hm.rule({
      weigh = function(_, u)
        return { weight = hm.ones(#u.label), target = hm.ones_like(u.label) }
      end,
    })
    local page, found = report((run({ rule = stubborn, steps = 40, set = "method.lambda_u=50" })))
    assert.matches("^Class collapse: 100%% .* are 'a'.*\nEverything passes.*\nBelow supervised", found)
    has(page, '<p class="finding">Class collapse')
  end)

  it("keeps users' text as text, and copes with odd logs and unknown truth", function()
    local rule = hm.rule({
      name = "<u>rule",
      weigh = function(self, u)
        self:log("../<em>log", u.step == 3 and 0 / 0 or u.step)
        self:log("../<em>LOG", hm.full(u.step % 3, 1 / (u.step % 2)))
        self:log("never", 0 / 0)
        return u.score
      end,
    })
    local page, _, figures =
      report((run({ dataset = write_table({ "</svg>", ("日本"):rep(200) }, 200, 0.3), rule = rule })))
    for _, tag in ipairs({ "i", "b", "u", "em", "/svg" }) do
      has(page, "&lt;" .. tag .. "&gt;")
      assert.is_true(tag == "/svg" or not page:find("<" .. tag .. ">"))
    end
    has(figures, "log-em-log log-em-log-2")
    has(page, "beyond the first 40: never.")
    has(page, "unchecked (")
  end)

  it("sums up a hundred classes", function()
    local classes = hm.arange(100):tolist()
    has(
      report((run({ dataset = write_table(classes, 400), labels = 100, method = "freematch" }))),
      "highest of 100"
    )
  end)

  it("shows a paused run and a killed one", function()
    local given = small()
    local live = hm.start(given):train(3)
    has(report(given.out), "paused at step 3 of 12, too early")
    assert.equal(select(2, run()).weights, live:train():result().weights)
    os.remove(given.out .. "/result.json")
    local page, _, figures = report(given.out)
    has(page, "cut off")
    has(figures, "validation")
  end)

  it("names a damaged or newer file", function()
    local folder = run()
    local path = folder .. "/evidence.safetensors"
    local tensors, note = hm.load(path)
    hm.save(path, options.merge(tensors, { truth = tensors.truth + 9 }), note)
    support.fails(path .. " is damaged: the tensor 'truth'", hm.report, folder)
    hm.save(path, tensors, (note:gsub('"format": 1', '"format": 2')))
    support.fails(path .. ": format 2 needs a newer", hm.report, folder)
    edit(folder .. "/result.json", function(result)
      result.history[2].step = "two"
    end)
    support.fails("result.json is damaged: 'history.2.step' is a string", hm.report, folder)
    support.fails("no run.json", hm.report, support.temporary_folder())
  end)
end)

describe("the supervised twin", function()
  it("is kept, and needs the same data", function()
    local path = write_table({ "a", "b" }, 100)
    local checked, changed, gone = run({ dataset = path }), run({ dataset = path }), run({ dataset = path })
    local page = report(checked)
    has(page, "<dt>supervised</dt>")
    support.write(path, support.read(path) .. "\n1,1,c,a")
    has(report(changed), "the data has changed")
    os.remove(path)
    has(report(gone), "could not start here")
    assert.equal(page, (report(checked)))
  end)

  it("is not trained for a long run", function()
    local folder = run()
    edit(folder .. "/result.json", function(result)
      result.seconds = 61
    end)
    has(report(folder), "under a minute")
  end)

  it("runs no code that a folder names", function()
    local folder, place = run(), support.temporary_folder()
    local code = ("io.open(%q, 'w'):close()"):format(place .. "/ran")
    local file, bare = support.write(place .. "/mine.lua", code), support.write(place .. "/mine", code)
    local described = files.read_json(folder .. "/run.json")
    for _, change in ipairs({ { model = file }, { dataset = file }, { set = { view = { weak = bare } } } }) do
      files.write_json(
        folder .. "/run.json",
        options.merge(described, { given = options.merge(described.given, change) })
      )
      has(report(folder), "needs Lua code of yours")
    end
    files.write_json(
      folder .. "/run.json",
      options.merge(
        described,
        { given = options.merge(described.given, { rule = file, method = file, out = place .. "/out" }) }
      )
    )
    has(report(folder), "<dt>supervised</dt>")
    assert.same({ "mine", "mine.lua" }, host.list_folder(place))
  end)
end)

describe("a comparison's page", function()
  it("has the table, the gains, findings by row and each row's first run", function()
    local given = small({ method = "supervised,fixmatch", set = "rule.threshold=0.5,1.01", seeds = 2 })
    local rows = hm.compare(given).rows
    local page, found, figures = report(given.out)
    has(page, ("%+.2f to %+.2f"):format(rows[2].gain_low, rows[2].gain_high))
    has(found, rows[3].name .. ". Nothing passes")
    has(found, "seed 1; it happens in 2 of 2")
    has(figures, "coverage gains precision row-1-confusion")
    assert.equal(3, select(2, page:gsub("<details>", "")))

    edit(given.out .. "/comparison.json", function(described)
      described.result = nil
    end)
    support.fails("comparison.json: the comparison is unfinished", hm.report, given.out)
  end)

  it("ranks several groups, and says when there is no supervised row", function()
    local given = small({ method = "fixmatch,pseudo-label", labels = "6,12", seeds = 1 })
    hm.compare(given)
    local page, _, figures = report(given.out)
    has(figures, "ranks")
    has(figures, "table-csv-6-labels-gains")
    has(page, "not checked against the supervised one")
  end)
end)
