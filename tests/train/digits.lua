-- Short runs on the bundled digits.
local hm = require("halfmoon")
local options = require("halfmoon.util.options")

local digits = {}

function digits.options(changes)
  return options.merge({ dataset = "digits", labels = 50, steps = 24, quiet = true }, changes)
end

function digits.start(changes)
  return hm.start(digits.options(changes))
end

function digits.run(changes)
  return hm.run(digits.options(changes))
end

return digits
