-- hm.run: one whole run.
local repl = require("halfmoon.cli.repl")
local Run = require("halfmoon.train.run")

---@param given hm.RunOptions
---@return table
return function(given)
  return (repl.is_open and Run.start or Run.open)(given):train():result()
end
