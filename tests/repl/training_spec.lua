local digits = require("tests.train.digits")
local support = require("tests.support")
local Terminal = require("tests.repl.terminal")

-- From step 20 it waits for a file, so that the test decides when training goes on.
local RULE = [[
  return { name = "mine", init = function(self) self.calls = 0 end, weigh = function(self, u)
    self.calls = self.calls + 1
    if u.step == 20 and not io.open(%q) then
      print("waiting")
      repeat require("halfmoon").zeros(1) until io.open(%q)
    end
    %s
    return u.score:ge(0.3 + self.calls / 1000)
  end }]]

describe("training in a terminal", function()
  local terminal, path, gate, whole

  local function write_rule(line)
    support.write(path, RULE:format(gate, gate, line or ""))
  end

  before_each(function()
    local folder = support.temporary_folder()
    path, gate = folder .. "/mine.lua", support.write(folder .. "/gate", "")
    write_rule()
    whole = digits.run({ rule = path, steps = 40 }).weights
    os.remove(gate)
    terminal = Terminal.open()
    terminal:enter(
      ("options = { dataset = 'digits', labels = 50, steps = 40, rule = %q }"):format(path),
      "hm>$"
    )
  end)

  after_each(function()
    terminal:close()
  end)

  it("finishes its step on Ctrl-C, can be looked into, and goes on to the same weights", function()
    terminal:enter("hm.run(options)", "waiting")
    terminal:press("C-c")
    terminal:expect("%^C")
    support.write(gate, "")
    terminal:expect("interrupted\npaused after step 20 of 40")
    terminal:enter("run = hm.paused()", "hm>$")
    terminal:enter("run:mistakes(3)", "truth")
    terminal:enter("run:plot('coverage')", "coverage.*┤")
    terminal:type("run:res\t")
    terminal:type("u\t")
    terminal:enter("().steps", "run:result%(%).steps\n20\n")
    terminal:enter("other = run:fork():set({ lr = 0.1 }):train()", "hm>$")
    terminal:enter("run:train():result().weights", whole)
  end)

  it("leaves a stuck step on a second Ctrl-C, and undoes it", function()
    terminal:enter("run = hm.start(options) run:train()", "waiting")
    terminal:press("C-c")
    terminal:expect("%^C")
    terminal:press("C-c")
    terminal:expect("paused after step 19 of 40")
    support.write(gate, "")
    terminal:enter("run:train():result().weights", whole)
  end)

  it("pauses on an error in the rule, and takes the mended file", function()
    support.write(gate, "")
    write_rule("if u.step == 30 then return u.scor end")
    terminal:enter("run = hm.start(options) run:train()", "did you mean 'score'.*paused after step 29")
    write_rule()
    terminal:enter("run:reload():train():result().weights", whole)
  end)
end)
