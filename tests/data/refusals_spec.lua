local support = require("tests.support")
local TableFile = require("halfmoon.engine.table")
local tables = require("tests.data.tables")

local CSV, ARFF = tables.CSV, tables.ARFF

describe("the table reader refuses", function()
  local files = {
    { "", "t.csv: there are no rows" },
    { tables.HEADER, "t.csv: there are no rows" },
    { CSV .. "Paris,1\n", "t.csv, line 10: 2 fields where the other rows have 5" },
    { CSV:gsub("\nParis,52", "\n \nParis,5,2"), "line 6: 6 fields" },
    { CSV:gsub("New York", '"New York'), "line 3: a quote is opened and never closed" },
    { CSV:gsub("New York", '"%0'):gsub("Zürich", '"%0"'), "line 3: a quote is opened" },
    { CSV:gsub("ü", "\252"), "line 4: this is not UTF-8 text; name its encoding" },
    { CSV:gsub("York", "%0\0"), "line 3: a NUL byte" },
    { CSV:gsub("410", "41O"), "line 6, column 'income': '41O' is not a number" },
    { tables.ROWS:gsub("31", "3l", 1), "line 1, column 2: '3l' is not a number" },
    { CSV:gsub("03%-15", "02-30"), "line 5, column 'joined': '2024-02-30' is not a date" },
    {
      "land,2019,2020,2021\nPeru,1,2,3\nPeru,2,2,2\n" .. ("Chad,4,5,6\n"):rep(6),
      "set data.header",
    },
    { "l2,yes\n3,no\n4,yes\n", "line 1: this could be a header or a row of data" },
    { "0,1,2\n5,6,7\n", "set data.header" },
    { "a;b;c\n1,5;2.5;1.234\n2,5;3.5;2.345\n", "column 'c': '1.234' could have a decimal mark" },
    { ("1,"):rep(100001), "line 1: more than the limit of 100000 columns" },
    { ARFF:gsub("Paris,52", "Rome,52"), "line 13, column 'city': 'Rome' is not among" },
    { ARFF:gsub(",52", ",fifty"), "line 13, column 'age': 'fifty' is not a number" },
    { ARFF .. "Paris,1\n", "line 18: 2 values for 5 attributes" },
    { ARFF .. "{5 1}\n", "line 18: a sparse entry must start with a column's number" },
    { ARFF .. "'Paris,1\n", "line 18: a quote is opened" },
    { ARFF:gsub("real", "relational"), "line 6: the type must be" },
    { ARFF:gsub("Unused }", "Unused"), "line 4: the list of values has no closing" },
    { ARFF:gsub("@data.*", ""), "the file ends before @data" },
  }
  for _, case in ipairs(files) do
    it("a file with: " .. case[2], function()
      support.fails(case[2], tables.read, case[1])
    end)
  end

  local columns = {
    { { "1", "2", "inf" }, "'inf' is not a number" },
    { { "1", "2", "1e999" }, "'1e999' is not a number" },
    { { "1", "2", "1.2.3" }, "'1.2.3' is not a number" },
    { { "0", "1", "0", "1", "l", "O" }, "'l' is not a number" },
    { { "1.5", "2.5", "3,5" }, "'3,5' is not a number" },
    { { "5%", "7", "9%" }, "line 3, column 'x': '7' has no percent sign" },
    { { "1,234", "5" }, "set data.decimal" },
    { { "1.234", "5" }, "set data.decimal" },
    { { "01/02/2024", "03/04/2024" }, "set data.day_first" },
    { { "13/02/2024", "14/02/2024", "02/15/2024" }, "'02/15/2024' is not a date" },
    { { "a", "b", "A" }, "set data.match_case" },
  }
  for _, case in ipairs(columns) do
    it("a column of " .. table.concat(case[1], " | "), function()
      support.fails(case[2], tables.column, case[1])
    end)
  end

  it("words in a column that is said to be numeric", function()
    support.fails("'red' is not a number", tables.column, { "red", "blue" }, {}, "numeric")
  end)

  it("an unknown encoding, or a quote as separator", function()
    support.fails("unknown encoding 'runes'", tables.read, CSV, { encoding = "runes" })
    support.fails("the separator must be", tables.read, CSV, { separator = '"' })
  end)

  it("a path that is not a file", function()
    local folder = support.temporary_folder()
    support.fails("absent.csv: No such file", TableFile.read, { folder .. "/absent.csv" }, {})
    support.fails("Is a directory", TableFile.read, { folder }, {})
    support.fails("no file was named", TableFile.read, {}, {})
  end)

  it("a file over 1 GiB", function()
    local path = tables.save("", "large.csv")
    local file = assert(io.open(path, "wb"))
    file:seek("set", 2 ^ 30)
    file:write("\n")
    file:close()
    support.fails("large.csv: larger than the limit of 1 GiB", TableFile.read, { path }, {})
  end)

  it("files whose columns differ", function()
    local first = tables.save(CSV, "a.csv")
    local renamed = tables.save(CSV:gsub("age", "years"), "b.csv")
    support.fails("b.csv: column 2 is 'years', but 'age'", TableFile.read, { first, renamed }, {})
    local narrow = tables.save("1,2\n3,4\n", "b.csv")
    support.fails("2 columns, but the first file has 5", TableFile.read, { first, narrow }, {})
  end)

  it("calls out of order", function()
    local file = TableFile.read({ tables.save(CSV) }, {})
    support.fails("column 1 has no values", file.column, file, 1)
    file:parse({ "skipped" })
    support.fails("column 1 has no values", file.column, file, 1)
    support.fails("column 6 has no values", file.column, file, 6)
    support.fails("parsed only once", file.parse, file, {})
  end)
end)
