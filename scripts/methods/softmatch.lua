-- SoftMatch (Chen et al., 2023) is FixMatch with the rule of that name.
local fixmatch = require("halfmoon.methods.fixmatch")
local options = require("halfmoon.util.options")

return options.merge(fixmatch, {
  name = "softmatch",
  about = "fixmatch with soft weights in place of a threshold",
  rule = "softmatch",
})
