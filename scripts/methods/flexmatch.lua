-- FlexMatch (Zhang et al., 2021) is FixMatch with the rule of that name.
local fixmatch = require("halfmoon.methods.fixmatch")
local options = require("halfmoon.util.options")

return options.merge(fixmatch, {
  name = "flexmatch",
  about = "fixmatch with a threshold for each class",
  rule = "flexmatch",
})
