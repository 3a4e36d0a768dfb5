local Terminal = require("tests.repl.terminal")

describe("the REPL in a terminal", function()
  local terminal
  before_each(function()
    terminal = Terminal.open()
  end)
  after_each(function()
    terminal:close()
  end)

  it("leaves at Ctrl-D, and has its history at the next launch", function()
    terminal:enter('"é " .. 6 * 7', "\né 42\nhm>$")
    terminal:press("C-d")
    terminal:expect("\nexit 0$")
    terminal:close()
    terminal = Terminal.open(terminal.home)
    terminal:press("Up", "Enter")
    terminal:expect("\né 42\nhm>$")
  end)

  it("completes a name, and lists the choices", function()
    terminal:type("hm.nn.Linea\t")
    terminal:expect("hm> hm.nn.Linear$")
    terminal:press("C-u")
    terminal:enter("x = hm.ones(2)", "%(2%)\nhm>$")
    terminal:type("x:su\t\t")
    terminal:expect("x:sub .*x:sum")
  end)

  it("prompts for more lines, and carries on after an error", function()
    terminal:enter("function f(x)", "\n%.%.>$")
    terminal:enter("return x:summ() end", "end\nhm>$")
    terminal:enter("f(hm.ones(2))", "did you mean 'sum'%?\nhm>$")
  end)

  it("drops the entry at Ctrl-C, however often", function()
    terminal:enter("if true then", "\n%.%.>$")
    for _, word in ipairs({ "one", "two", "three" }) do
      terminal:type(word)
      terminal:expect(word .. "$")
      terminal:press("C-c")
      terminal:expect("\nhm>$")
    end
    terminal:enter("1 + 1", "\n2\nhm>$")
  end)

  for _, body in ipairs({ "", "y = hm.ones(3) + 1", "y = hm.nn.Linear(2, 2)(hm.ones(1, 2))" }) do
    it(("stops `while true do %s end` at Ctrl-C"):format(body), function()
      local loop = 'kept = 0 while true do kept = kept + 1 %s if kept == 500 then print("on") end end'
      terminal:enter(loop:format(body), "\non$")
      terminal:press("C-c")
      terminal:expect("interrupted\nhm>$")
      terminal:enter("kept >= 500", "\ntrue\nhm>$")
    end)
  end

  it("keeps the line when the window changes size", function()
    terminal:type("20 + ")
    terminal:expect("20 %+$")
    terminal:tmux("resize-window", "-x", "90")
    terminal:enter("3", "\n23\nhm>$")
  end)
end)
