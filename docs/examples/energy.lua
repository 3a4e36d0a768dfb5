-- Keep a row whose energy, -logsumexp(logits), is low. Softmax forgets the size of the logits, and
-- the energy does not.
local hm = require("halfmoon")

return hm.rule({
  options = { cutoff = -4 },

  weigh = function(self, u)
    local energy = -u.logits:logsumexp(2)
    self:log("threshold", -self.options.cutoff)
    return { weight = energy:le(self.options.cutoff), indicator = -energy }
  end,
})
