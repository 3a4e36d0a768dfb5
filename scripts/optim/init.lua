-- hm.optim: SGD, Adam and AdamW, with PyTorch's formulas and defaults.
local constructors = require("halfmoon.engine.constructors")
local define = require("halfmoon.optim.optimiser")
local names = require("halfmoon.engine.names")
local ops = require("halfmoon.engine.ops")

local optim = {}

optim.SGD = define({
  options = { momentum = 0, nesterov = false },
  limits = { momentum = { 0, 1 } },
  update = function(self, slot, weight, grad, scale, average, lr, average_rate)
    local o = self.options
    slot.velocity = slot.velocity or constructors.zeros_like(weight)
    -- stylua: ignore
    ops.sgd_(weight, grad, scale, average, slot.velocity,
      lr, o.weight_decay, average_rate, o.momentum, o.nesterov)
  end,
})

---@param decoupled boolean whether decay shrinks the weight itself
---@param weight_decay number
local function adam(decoupled, weight_decay)
  return define({
    options = { beta1 = 0.9, beta2 = 0.999, eps = 1e-8, weight_decay = weight_decay },
    limits = { beta1 = { 0, 1 - 1e-9 }, beta2 = { 0, 1 - 1e-9 }, eps = { 1e-30 } },
    update = function(self, slot, weight, grad, scale, average, lr, average_rate)
      local o = self.options
      slot.mean = slot.mean or constructors.zeros_like(weight)
      slot.square = slot.square or constructors.zeros_like(weight)
      slot.step = (slot.step or 0) + 1
      -- stylua: ignore
      ops.adam_(weight, grad, scale, average, slot.mean, slot.square,
        lr, o.weight_decay, average_rate, o.beta1, o.beta2, o.eps, slot.step, decoupled)
    end,
  })
end

optim.Adam, optim.AdamW = adam(false, 0), adam(true, 0.01)

return names.strict("optimiser", optim)
