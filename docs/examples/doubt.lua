-- Weigh a row by how often dropout passes agree with its label, averaged over its visits.
local hm = require("halfmoon")

return hm.rule({
  options = { passes = 2, power = 8 },
  limits = { passes = { 1, 100, whole = true }, power = { 0 } },

  init = function(self, task)
    self.agreement = hm.zeros(task.unlabelled) -- one value a sample
  end,

  weigh = function(self, u)
    local votes = hm.zeros_like(u.score)
    for _ = 1, self.options.passes do
      votes = votes + hm.no_grad(u.view, u, "plain").label:eq(u.label)
    end
    local agreement = self.agreement[u.index]:lerp(votes / self.options.passes, 0.25)
    self.agreement[u.index] = agreement
    return { weight = agreement ^ self.options.power, indicator = agreement }
  end,
})
