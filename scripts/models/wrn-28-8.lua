-- `wrn` at a published size.
local options = require("halfmoon.util.options")
local wrn = require("halfmoon.models.wrn")

return options.merge(wrn, {
  name = "wrn-28-8",
  about = "wrn at depth 28 and 8 times the width",
  options = options.merge(wrn.options, { depth = 28, widen = 8 }),
})
