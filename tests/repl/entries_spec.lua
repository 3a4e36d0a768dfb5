local complete = require("halfmoon.cli.complete")
local hm = require("halfmoon")
local pretty = require("halfmoon.cli.pretty")
local support = require("tests.support")

describe("the REPL on a pipe", function()
  local cases = {
    { "shows each value", "1, nil, 'a'", "1\nnil\na\n" },
    { "continues a statement", "for i = 1, 2 do\nprint(i)\nend", "1\n2\n" },
    { "continues an expression", "1 + -- a comment\n2", "3\n" },
    { "keeps locals", "local a, b = 1, 2\nlocal function f() return a + b end\nf()", "3\n" },
    { "reports an error and goes on", "x = error('no')\n1", "1\n", "^stdin:1: no\n$" },
    { "shows an error that is a table", "error({ code = 7 })", "", "^{ code = 7 }\n$" },
    { "refuses an open string at once", "x = 'a\n1", "1\n", "unfinished string" },
    { "reports an unfinished entry", "if true then", "", "ended inside a statement" },
  }
  for _, case in ipairs(cases) do
    it(case[1], function()
      local status, out, err = support.program({ input = case[2] })
      assert.same({ 0, case[3] }, { status, out })
      assert.matches(case[4] or "^$", err)
    end)
  end
end)

describe("completion", function()
  setup(function()
    rawset(_G, "sample", { size = 1, scale = print, tensor = hm.ones(2), layer = hm.nn.Linear(1, 1) })
  end)
  teardown(function()
    rawset(_G, "sample", nil)
  end)

  it("offers fields after a dot, and functions after a colon", function()
    assert.same({ "sample.scale", "sample.size" }, complete("sample.s"))
    assert.same({ "sample:scale" }, complete("sample:s"))
    assert.same({ "text..sample.size" }, complete("text..sample.si"))
  end)

  it("offers the methods of tensors and modules", function()
    assert.same({ "sample.tensor:unsqueeze" }, complete("sample.tensor:unsq"))
    assert.same({ "sample.layer:parameters" }, complete("sample.layer:paramet"))
  end)

  it("offers nothing for a value it cannot see", function()
    assert.same({}, complete("absent.x"))
    assert.same({}, complete(":pr"))
    assert.same({}, complete(""))
  end)
end)

describe("a value's text", function()
  it("has sorted keys, and the shape of a large tensor", function()
    local text = pretty({ "a", z = {}, m = hm.zeros(20, 3) })
    assert.matches('^{ "a", m = tensor f32 %[20, 3%], z = {} }$', text)
  end)

  it("stays short for a cycle or a long list", function()
    local cycle = {}
    cycle.self = cycle
    assert.equal("{ self = { self = { self = {...} } } }", pretty(cycle))
    assert.matches("... 960 more\n}$", pretty(hm.zeros(1000):tolist()))
  end)
end)
