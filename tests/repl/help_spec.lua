local hm = require("halfmoon")
local support = require("tests.support")

local function help(topic)
  local real_print, said = _G.print, nil
  _G.print = function(text)
    said = text
  end
  local ok, problem = pcall(hm.help, topic)
  _G.print = real_print
  return assert(ok and said, problem)
end

describe("help", function()
  it("explains every public name", function()
    local topics, unexplained = { unpack(require("halfmoon.engine.tensor").members()) }, {}
    for _, owner in ipairs({ hm, hm.nn, hm.optim }) do
      for name, value in pairs(owner) do
        topics[#topics + 1] = type(value) == "function" and value or name
      end
    end
    for _, kind in ipairs({ "methods", "rules", "models", "datasets" }) do
      for _, name in ipairs(hm.list(kind).names) do
        topics[#topics + 1] = name
      end
    end
    local run = "train result set reload fork save restore mistakes plot sheet"
    local rule =
      "weigh loss criterion pass_end log logits probs features label score index labelled head prior"
    for name in (run .. " " .. rule):gmatch("%S+") do
      topics[#topics + 1] = name
    end
    for _, topic in ipairs(topics) do
      local ok, problem = pcall(help, topic)
      unexplained[#unexplained + 1] = not ok and problem or nil
    end
    assert.same({}, unexplained)
  end)

  it("takes a function, an object or a name", function()
    assert.matches("^x:topk%(k.*largest values", help(hm.ones(1).topk))
    assert.equal(help(hm.nn.Linear), help("hm.nn.Linear"))
    assert.matches("x:add%(y%).*in place", help("add_"))
    assert.matches("x:softmax", help(hm.ones(1)))
    assert.matches("run:fork", help(hm.start({ dataset = "digits", labels = 50 })))
    assert.matches("hm.start", help())
    support.fails("did you mean 'softmax'", help, "sofmax")
  end)
end)
