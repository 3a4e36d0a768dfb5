-- hm.run: one whole run.
local Run = require("halfmoon.train.run")

---@param given hm.RunOptions
---@return table
return function(given)
  return Run.start(given):train():result()
end
