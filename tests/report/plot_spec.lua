local Axis = require("halfmoon.report.axis")
local digits = require("tests.train.digits")
local hm = require("halfmoon")
local support = require("tests.support")

describe("an axis", function()
  local function ticks(low, high)
    local texts = {}
    for i, tick in ipairs(Axis.new(low, high, { intervals = 4, padded = true }).ticks) do
      texts[i] = tick.text
    end
    return table.concat(texts, " ")
  end

  it("has round, distinct ticks for any range", function()
    assert.equal("-0.2 0.0 0.2 0.4 0.6", ticks(-0.1, 0.6))
    assert.equal("0.99990 0.99995 1.00000", ticks(0.99990, 1))
    assert.equal("-1.0 -0.5 0.0 0.5 1.0", ticks(0, 0))
    assert.equal("0 1e+20 2e+20 3e+20", ticks(0, 3e20))
    assert.equal("-1e+300 -5e+299 0 5e+299 1e+300", ticks(-1.7e308, 1.7e308))
  end)
end)

describe("hm.plot", function()
  it("draws a line in braille", function()
    local expected = {
      "4 ┤      ⢀⡠⠔⠊",
      "2 ┤   ⢀⠤⠒⠁",
      "0 ┤⡠⠔⠊⠁",
      "  └┬────┬───┬",
      "   0    2   4",
    }
    assert.equal(
      table.concat(expected, "\n"),
      tostring(hm.plot({ 0, 4 }, { x = { 0, 4 }, width = 10, height = 3 }))
    )
  end)

  it("takes lists, tensors and named series", function()
    assert.equal(tostring(hm.plot({ 1, 5, 2 })), tostring(hm.plot(hm.tensor({ 1, 5, 2 }))))
    assert.matches(
      "%* down   o up$",
      tostring(hm.plot({ up = { 1, 0 / 0, 3 }, down = hm.tensor({ 3, 2, 1 }) }))
    )
    assert.same({ 2, 4 }, hm.plot(hm.tensor({ { 1, 2 }, { 3, 4 } })).chart.series[2].y)
  end)

  it("keeps the spikes of a long series", function()
    local values = hm.zeros(100000)
    values[31234], values[77777] = 9, -3
    local series = hm.plot(values).chart.series
    assert.is_true(#series[1].y <= 4000)
    assert.same({ -3, 9 }, { Axis.extent(series, { "y" }) })
  end)

  it("counts a histogram", function()
    local series = hm.plot({ 0, 0.5, 1, 1.5, 4, 0 / 0 }, { bins = 2 }).chart.series[1]
    assert.same({ 0, 0, 2, 2, 4, 4 }, series.x)
    assert.same({ 0, 4, 4, 1, 1, 0 }, series.y)
  end)

  it("writes PNG, SVG and PDF, with text as text", function()
    local folder = support.temporary_folder()
    for format, start in pairs({ png = "^\137PNG", svg = "^<svg ", pdf = "^%%PDF" }) do
      hm.plot({ ["a<b\27"] = { 1, 2 } }, { file = folder .. "/x." .. format, title = "τ & 日本" })
      assert.matches(start, support.read(folder .. "/x." .. format))
    end
    assert.matches(">τ &amp; 日本</text>.*>a&lt;b </text>", support.read(folder .. "/x.svg"))
    support.fails("must end in .png, .svg or .pdf", hm.plot, { 1 }, { file = folder .. "/x.jpg" })
    support.fails(folder .. "/no/x.png", hm.plot, { 1 }, { file = folder .. "/no/x.png" })
  end)

  it("says what is wrong with its input", function()
    support.fails("no finite value", hm.plot, {})
    support.fails("value 2 of 'a' is a string", hm.plot, { a = { 1, "x" } })
    support.fails("got shape [1, 1, 1]", hm.plot, hm.ones(1, 1, 1))
    support.fails("'x' has 1 values, but a series has 2", hm.plot, { 1, 2 }, { x = { 1 } })
    support.fails("did you mean 'height'", hm.plot, { 1 }, { hieght = 3 })
  end)
end)

describe("run:plot", function()
  it("shows the run's own curves", function()
    local run = digits.start({ method = "flexmatch" })
    support.fails("train for longer", run.plot, run)
    run:train()
    local last = run.state.history[24]
    assert.equal(last.validation, run:plot().chart.series[1].y[24])
    assert.equal(last.coverage, run:plot("coverage").chart.series[1].y[24])
    assert.equal(last.logs.loss, run:plot("loss").chart.series[1].y[24])
    assert.same(
      { "9", last.logs.threshold[10] },
      { run:plot("threshold").chart.series[10].name, run:plot("threshold").chart.series[10].y[24] }
    )
    support.fails("did you mean 'precision'", run.plot, run, "precison")
  end)

  it("shows densities of area 1", function()
    local chart = digits.start():train():plot("density").chart
    for i = 1, 2 do
      local series = chart.series[i]
      local ends = (series.y[1] + series.y[#series.y]) / 2
      support.close((hm.tensor(series.y):sum():item() - ends) * (series.x[2] - series.x[1]), 1, 1e-3)
    end
    assert.equal("threshold 0.95", chart.series[3].name)
  end)
end)
