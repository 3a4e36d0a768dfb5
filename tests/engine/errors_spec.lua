-- An error names the user's line, wherever in the library it is found.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local support = require("tests.support")

local function in_module(body)
  return "hm.nn.module({ forward = function()\n " .. body .. "\n end })()()"
end

-- Each script should fail at the line marked "here".
local SCRIPTS = {
  ["an operator"] = "local y = x + hm.ones(5) -- here",
  ["a method made of others"] = "x:std(3) -- here",
  ["an unknown name"] = "x:mena() -- here",
  ["an assignment"] = "x[9] = 1 -- here",
  ["a function of the user's"] = "local function f()\n x:sum(3) -- here\n end\n f()",
  ["a compiled loop"] = "for i = 1, 500 do\n x:select(1, i < 500 and 1 or 9) -- here\n end",
  ["a tail call"] = "return x:sum(3) -- here",
  ["a tail call in a function"] = "local function f() return x:sum(3) end\n f() -- here",
  ["a layer"] = "hm.nn.Linear(5, 2)(x) -- here",
  ["a layer in a container"] = "local net = hm.nn.Sequential(hm.nn.Linear(5, 2))\n net(x) -- here",
  ["a layer's constructor"] = "hm.nn.Linear(5, 2, { biass = true }) -- here",
  ["a layer under no_grad"] = "hm.no_grad(hm.nn.Linear(5, 2), x) -- here",
  ["a function under no_grad"] = "hm.no_grad(function()\n return x:sum(3) end) -- here",
  ["a module of the user's"] = in_module("x:sum(3) -- here\n return x"),
  ["a tail call in a module"] = in_module("return hm.nn.Linear(5, 2)(x) -- here"),
  ["an unknown name in a tail call"] = in_module("return x:to('f64') -- here"),
  ["an optimiser"] = "hm.optim.SGD({ x }) -- here",
  ["backward"] = "x:backward() -- here",
}

describe("an error points at the user's line", function()
  for name, body in pairs(SCRIPTS) do
    it("from " .. name, function()
      local code = "local hm, x = ...\n" .. body .. (body:find("^return") and "" or "\nlocal last = 1")
      local _, breaks = code:match("^.*%-%- here"):gsub("\n", "")
      local chunk = assert(loadstring(code, "@mine.lua"))
      local _, message = pcall(errors.call_hook, chunk, hm, hm.ones(2, 3))
      assert.matches(("^mine%%.lua:%d: "):format(breaks + 1), message)
      assert.is_nil(message:find("%.lua:.*%.lua:"))
    end)
  end
end)

describe("the program", function()
  it("prints a script's error and exits with 1", function()
    local script =
      support.write(support.temporary_folder() .. "/s.lua", "\nrequire('halfmoon').ones(2):sum(3)\n")
    local status, out, err = support.program({ script })
    assert.same({ 1, "" }, { status, out })
    assert.matches("s.lua:2: sum: a tensor of shape [2] has no dimension 3", err, 1, true)
  end)

  it("exits with 1 after an error without a message", function()
    assert.equal(1, (support.program({ "-e", "error()" })))
  end)
end)

it("passes the user's own error values through", function()
  local value = {}
  assert.equal(value, select(2, pcall(hm.no_grad, error, value)))
end)
