-- FreeMatch (Wang et al., 2023) is FixMatch with the rule of that name.
local fixmatch = require("halfmoon.methods.fixmatch")
local options = require("halfmoon.util.options")

return options.merge(fixmatch, {
  name = "freematch",
  about = "fixmatch with self-adaptive thresholds and fairness",
  rule = "freematch",
})
