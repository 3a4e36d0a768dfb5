-- What a release wrote must keep opening. Never regenerate these files; add a folder for each new format.
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local support = require("tests.support")

describe("a run folder of format 1, stopped at step 12 of 24", function()
  local folder
  before_each(function()
    folder = support.temporary_folder()
    assert.equal(0, os.execute(("cp tests/stored/run-1/* '%s'"):format(folder)))
  end)

  it("resumes with its history", function()
    local before = files.read_json(folder .. "/result.json").history
    local result = support.result_of("resume --allow-changed " .. folder)
    assert.same({ 24, 4 }, { result.steps, #result.history })
    for i, entry in ipairs(before) do
      support.close(result.history[i].logs.loss, entry.logs.loss)
    end
  end)

  it("gives a report", function()
    hm.report(folder)
    assert.matches("gtr", files.read(folder .. "/report.html"))
  end)
end)
