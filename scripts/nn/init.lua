-- hm.nn
local module = require("halfmoon.nn.module")
local names = require("halfmoon.engine.names")

---@type table<string, function>
local nn = {
  module = module.define,
  is_module = module.is_module,
  BatchNorm = require("halfmoon.nn.batch_norm").BatchNorm,
  GraphLayer = require("halfmoon.nn.graph_layer"),
  TransformerBlock = require("halfmoon.nn.transformer_block"),
}
for _, group in ipairs({ require("halfmoon.nn.layers"), (require("halfmoon.nn.convolution")) }) do
  for name, layer in pairs(group) do
    nn[name] = layer
  end
end

return names.strict("member of hm.nn", nn)
