-- hm.nn
local module = require("halfmoon.nn.module")
local names = require("halfmoon.engine.names")

---@type table<string, function>
local nn = {
  module = module.define,
  is_module = module.is_module,
  TransformerBlock = require("halfmoon.nn.transformer_block"),
}
for name, layer in pairs(require("halfmoon.nn.layers")) do
  nn[name] = layer
end

return names.strict("member of hm.nn", nn)
