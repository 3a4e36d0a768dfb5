local support = require("tests.support")
local TableFile = require("halfmoon.engine.table")
local tables = require("tests.data.tables")

local CSV, HEADER, ROWS = tables.CSV, tables.HEADER, tables.ROWS

describe("a table", function()
  it("has numbers, categories, dates and missing cells", function()
    local result, notes = tables.read(CSV)
    assert.same({ "city", "age", "income", "joined", "label" }, result.names)
    assert.same({ "categorical", "numeric", "numeric", "numeric", "categorical" }, result.kinds)
    assert.same({ 31, 45, "?", 52, 23, 38, 61, 29 }, result.columns[2])
    assert.same({ 1200.5, -80.25, 3300, 0.75, 410, 95.5, 7, 18 }, result.columns[3])
    assert.same({ 19753, 19754, 19716, 19797, "?", 19904, 19908, 19944 }, result.columns[4])
    assert.same({ "yes", "no", "yes", "no", "yes", "no", "yes", "no" }, result.columns[5])
    assert.equal("", notes)
  end)

  local semicolons = CSV:gsub(",", ";")
  local savings = {
    { "ARFF", tables.ARFF },
    { "ARFF and CRLF", (tables.ARFF:gsub("\n", "\r\n")) },
    { "semicolons", semicolons },
    { "semicolons and decimal commas", (semicolons:gsub("%.", ",")) },
    { "tabs", (CSV:gsub(",", "\t")) },
    { "bars", (CSV:gsub(",", "|")) },
    { "spaces round the cells", (CSV:gsub(",", " , ")) },
    { "quotes", (CSV:gsub("[^,\n]+", '"%0"')) },
    { "CRLF", (CSV:gsub("\n", "\r\n")) },
    { "CR", (CSV:gsub("\n", "\r")) },
    { "no last line end", CSV:sub(1, -2) },
    { "a byte-order mark", "\239\187\191" .. CSV },
    { "UTF-16", "\255\254" .. CSV:gsub("ü", "\252"):gsub(".", "%0\0") },
    { "a named encoding", (CSV:gsub("ü", "\252")), format = { encoding = "windows-1252" } },
    { "empty rows", "\n" .. CSV:gsub("no\n", "no\n  \n,,,,\n\n") },
    { "a separator after each row", (CSV:gsub("\n", ",\n")) },
    { "other letter case", (CSV:gsub("Zürich,38", "ZÜRICH,38"):gsub("no\n$", "No\n")) },
    { "a full stop after a label", (CSV:gsub("no\n$", "no.\n")) },
    { "the day first", (CSV:gsub("(%d+)-(%d+)-(%d+)", "%3/%2/%1")) },
    { "the month first", (CSV:gsub("(%d+)-(%d+)-(%d+)", "%2/%3/%1")) },
    { "a title", "People, 2024\n\n" .. CSV, note = "a title on line 1" },
    { "a padded title", "People,,,,\nBy,me,,,\n" .. CSV, note = "a title on lines 1 to 2" },
    { "Excel's separator line", "sep=;\n" .. semicolons, note = "a title on line 1" },
    { "units", HEADER .. ",years,EUR,,\n" .. ROWS, note = "units on line 2" },
    { "dashes for units", HEADER .. ",-,-,,\n" .. ROWS, note = "units on line 2" },
    { "totals", CSV .. "Total:,279,4951.5,,\n", note = "totals on line 10" },
    { "bare totals", CSV .. ",279,4951.5,,\n", note = "totals on line 10" },
    {
      "means and a footnote",
      CSV .. "MEAN,40,619,,\nA survey,,,,\n",
      note = "footnote on line 11",
    },
    { "the header again", (CSV:gsub("Paris,52", HEADER .. "%0")), note = "the first on line 5" },
  }
  for _, case in ipairs(savings) do
    it("reads the same with " .. case[1], function()
      local result, notes = tables.read(case[2], case.format)
      assert.same(tables.read(CSV), result)
      assert.truthy(notes:find(case.note or "^$"), notes)
    end)
  end

  it("reads the same gzipped, with the same digest", function()
    local path = tables.save(CSV)
    os.execute(("gzip -c '%s' >'%s.gz'"):format(path, path))
    local packed = TableFile.read({ path .. ".gz" }, {})
    assert.equal(TableFile.read({ path }, {}).digest, packed.digest)
    assert.same(tables.read(CSV), (tables.describe(packed)))
    local cut = tables.save(support.read(path .. ".gz"):sub(1, -20), "cut.gz")
    support.fails("cut.gz: unexpected end of file", TableFile.read, { cut }, {})
  end)

  it("joins files", function()
    local paths = { tables.save(CSV, "a.csv"), tables.save("|a remark\n" .. ROWS, "b.csv") }
    assert.same(tables.read(CSV .. ROWS), (tables.describe(TableFile.read(paths, {}))))
  end)

  it("splits at runs of spaces when nothing else separates", function()
    assert.same({ { 1, 30 }, { 2.5, 4 } }, tables.read("  1  2.5\n 30  4\n").columns)
  end)

  it("is not split by a separator inside one column", function()
    assert.same({ "a;b", "c;d" }, tables.read("1,7,a;b,yes\n3,4,c;d,yes\n").columns[3])
  end)

  it("keeps separators, line ends and quotes in a quoted cell, and a stray quote", function()
    local result = tables.read('n,text\n1,"a, ""b""\nc"\n2,5" disk\n')
    assert.same({ 'a, "b"\nc', '5" disk' }, result.columns[2])
  end)

  it("keeps a last row whose category is called Total", function()
    assert.same({ 1, 2, 7 }, tables.read("kind,n,y\nTotal,1,0\nPartial,2,1\nTotal,7,1\n").columns[2])
  end)

  it("fills in a sparse ARFF row", function()
    local text = "@attribute a real\n@attribute b {x,y}\n@data\n{0 2.5}\n{1 y}\n{}\n"
    assert.same({ { 2.5, 0, 0 }, { "x", "y", "x" } }, tables.read(text).columns)
  end)
end)

describe("the first row", function()
  local words = ("red,yes\nblue,no\n"):rep(5)
  local cases = {
    { "names above numbers", true, CSV },
    { "the same rows without names", false, ROWS },
    { "names above categories", true, "colour,label\n" .. words },
    { "categories", false, words },
    { "a rare category", false, "green,yes,no\n" .. words:gsub("\n", ",no\n") },
    { "a name that is also a class", true, "x,y,spam\n1,2,spam\n3,4,ham\n" },
    { "a year among names", true, "x,y,2020\n1,2,3\n4,5,6\n" },
    { "pandas' column numbers", true, "0,1,2,3,4,label\n5,3,2,2,1,a\n7,1,1,2,3,b\n" },
    { "small numbers", false, "1,2,3\n4,5,6\n" },
    { "a unique name before numbers", false, "ann,1,2\nbob,3,4\ncy,5,6\n" },
    { "a word that recurs among numbers", false, "more,a\n2,b\n3,a\n4,b\nmore,b\n" },
  }
  for _, case in ipairs(cases) do
    it(("is %s with %s"):format(case[2] and "a header" or "data", case[1]), function()
      assert.equal(case[2], tables.read(case[3]).names[1] ~= "")
    end)
  end

  it("is what the option says", function()
    assert.same({ "1", "2" }, tables.read("1,2\n3,4\n1,2\n", { header = true }).names)
    assert.same({ 3, 1 }, tables.read("1,2\n3,4\n1,2\n", { header = true }).columns[1])
    assert.equal("colour", tables.read("colour,label\n" .. words, { header = false }).columns[1][1])
  end)
end)

describe("a column", function()
  local cases = {
    { { "1e3", "+2", ".5", "−3", "(4)", "5-" }, { 1000, 2, 0.5, -3, -4, -5 } },
    { { "$1,234.50", "-$2", "3 €" }, { 1234.5, -2, 3 } },
    { { "1.234,5", "1 234,5", "1.234" }, { 1234.5, 1234.5, 1234 } },
    { { "-1,5", "2", "1,5e3", "1,234" }, { -1.5, 2, 1500, 1.234 } },
    { { "1,234", "5" }, { 1234, 5 }, { decimal = "." } },
    { { "1.234", "0.567" }, { 1.234, 0.567 } },
    { { "1.234", "5" }, { 1.234, 5 }, { decimal = "." } },
    { { "1.234", "5" }, { 1234, 5 }, { decimal = "," } },
    { { "5%", "0", "12.5 %" }, { 0.05, 0, 0.125 } },
    { { "1", "NA", "n/a", "?", "-", "None" }, { 1, "?", "?", "?", "?", "?" } },
    { { "None", "NA", "Some" }, { "None", "?", "Some" } },
    { { "2 Jan 1970", "Friday, January 2, 1970", "02-Jan-70", "2.1.1970" }, { 1, 1, 1, 1 } },
    {
      { "1970-01-02T12:00:00Z", "1970-01-02 6:00 PM", "1970-01-02T06:00+06:00" },
      { 1.5, 1.75, 1 },
    },
    { { "01/02/1970" }, { 31 }, { day_first = true } },
    { { "01/02/1970" }, { 1 }, { day_first = false } },
    { { "a", "A" }, { "a", "A" }, { match_case = true } },
    { { "a", "A" }, { "a", "a" }, { match_case = false } },
  }
  for _, case in ipairs(cases) do
    it("reads " .. table.concat(case[1], " | "), function()
      assert.same(case[2], (tables.column(case[1], case[3])))
    end)
  end

  it("keeps long identifiers apart, and 1.0 with 1, as categories", function()
    local cells = { "9007199254740993", "9007199254740992", "1", "1.0" }
    assert.same({ cells[1], cells[2], "1", "1" }, (tables.column(cells, {}, "categorical")))
  end)

  it("orders levels by number and then by name", function()
    local file = TableFile.read({ tables.save("n,x\n1,b\n2,10\n3,Cc\n4,9\n") }, {})
    file:parse({ [2] = "categorical" })
    assert.same({ "9", "10", "b", "Cc" }, select(2, file:column(2)))
  end)

  it("says when cells with digits become categories", function()
    local _, notes = tables.column({ "2", "3", "5more", "2", "5more" })
    assert.matches("column 'x' is read as 3 categories, as '5more' on line 4", notes)
    local weights = {}
    for i = 1, 20 do
      weights[i] = i .. " kg"
    end
    assert.matches("20 categories, as '1 kg' on line 2", select(2, tables.column(weights)))
  end)
end)
