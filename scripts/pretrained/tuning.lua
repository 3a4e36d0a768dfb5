-- Fine-tuning: which layers of a backbone learn, and how fast.
local errors = require("halfmoon.engine.errors")
local walk = require("halfmoon.nn.module").walk

local tuning = {
  options = {
    fixed_layers = 0, -- counted from the input
    rate = 0.05, -- the top layer's, as a share of the heads' `lr`
    layer_decay = 0.8, -- each layer's rate, as a share of that of the one above
  },
  limits = { fixed_layers = { 0, whole = true }, rate = { 0 }, layer_decay = { 0, 1 } },
  defaults = { optimiser = "adamw", lr = 1e-3, weight_decay = 5e-4, warmup = 0.05, clip = 1 },
}

---Fixes the lowest layers, their batch norms' moments included.
---@param layers table[] from the input up
---@param chosen table<string, any>
---@return table<hm.Tensor, number> rates each tensor's, as a share of `lr`
function tuning.prepare(layers, chosen)
  if chosen.fixed_layers > #layers then
    errors.wrong_call("'model.fixed_layers' is %d, but the model has %d layers", chosen.fixed_layers, #layers)
  end
  local rates = {}
  for i, layer in ipairs(layers) do
    walk({ layer }, function(_, value)
      if type(value) == "table" then
        if value.class_name == "BatchNorm" then
          value.fixed = i <= chosen.fixed_layers
        end
      elseif i <= chosen.fixed_layers then
        value:requires_grad_(false)
      else
        rates[value] = chosen.rate * chosen.layer_decay ^ (#layers - i)
      end
    end)
  end
  return rates
end

return tuning
