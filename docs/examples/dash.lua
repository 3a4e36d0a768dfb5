-- Dash (Xu et al., 2021): keep a row whose loss against its own pseudo-label is below a bound, rho,
-- which starts at the labelled loss and then shrinks.
local hm = require("halfmoon")

return hm.rule({
  options = { warmup = 0.02, c = 1.0001, gamma = 1.27, period = 10, rho_min = 0.05, temperature = 0.5 },

  init = function(self)
    self.passes = 0 -- since the warm-up
  end,

  weigh = function(self, u)
    local o = self.options
    if u.step <= o.warmup * self.task.steps then
      return hm.zeros_like(u.score)
    end
    self.rho_0 = self.rho_0 or hm.cross_entropy(u.labelled.logits, u.labelled.label):mean():item()
    local rho = math.max(o.c * o.gamma ^ -math.floor(self.passes / o.period) * self.rho_0, o.rho_min)
    -- Sharpened soft targets at first, and hard ones once rho has reached its floor.
    local target = rho > o.rho_min and (u.logits / o.temperature):softmax(2) or u.label
    local loss = hm.cross_entropy(u.logits, target)
    self:log("threshold", math.exp(-rho))
    return { weight = loss:le(rho), target = target, indicator = (-loss):exp() }
  end,

  pass_end = function(self)
    self.passes = self.passes + (self.rho_0 and 1 or 0)
  end,
})
