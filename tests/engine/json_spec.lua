local json = require("halfmoon.engine.json")
local fails = require("tests.support").fails

describe("json", function()
  it("writes sorted keys, whole numbers plainly, and null for what is not finite", function()
    local value =
      { b = { 1, -2.5, 0 / 0, math.huge }, a = json.null, c = {}, d = json.empty_object, e = false }
    assert.equal('{"a": null, "b": [1, -2.5, null, null], "c": [], "d": {}, "e": false}', json.encode(value))
    assert.equal("0.333", json.encode(1 / 3, 3))
  end)

  it("reads back exactly what it wrote", function()
    for _, value in ipairs({
      { 0.1, 1 / 3, 2 ^ 53, -2 ^ 63, 1e-310, 1.7e308 },
      { nested = { { true, false }, { text = 'é\n"\\\0' } } },
      "alone",
      false,
    }) do
      assert.same(value, json.decode(json.encode(value)))
    end
  end)

  it("reads null as nil, and integers of any length", function()
    assert.same({ big = 1e30 }, json.decode('{"none": null, "big": 1' .. ("0"):rep(30) .. "}"))
  end)

  it("refuses what JSON cannot hold, rather than drop it", function()
    local cycle = {}
    cycle.self = cycle
    for _, value in ipairs({
      print,
      { "\255" },
      { ["\255"] = 1 },
      cycle,
      { 1, name = 2 },
      { 1, nil, 3 },
    }) do
      fails("JSON holds only", json.encode, value)
    end
  end)

  it("names the line of a mistake", function()
    fails("JSON, line 2", json.decode, "[1,\n]")
    fails("JSON, line 1", json.decode, ("["):rep(100000))
    fails("must be a string", json.decode, nil)
  end)
end)
