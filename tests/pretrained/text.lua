-- How step.lua gives a case to a model of text. The input is UTF-8, with a text on each line.
local Texts = require("halfmoon.data.text_rows")

return {
  input = function(_, found)
    return { wanted = found.wants }
  end,
  hidden = function(model, case)
    local lines = {}
    for line in string.char(unpack(case.input:tolist())):gmatch("[^\n]+") do
      lines[#lines + 1] = line
    end
    return (model:tokens(Texts.of(lines)))
  end,
}
