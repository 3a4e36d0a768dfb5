-- AdaMatch: align predictions with those on the labelled batch, and keep a row whose confidence is
-- at least a share of that batch's mean confidence.
local hm = require("halfmoon")

return hm.rule({
  options = { share = 0.95, momentum = "auto" },

  init = function(self, task)
    self.align = hm.alignment(task.classes, task:momentum(0.999, self.options.momentum))
  end,

  weigh = function(self, u)
    local score, label = self.align(u.probs, u.labelled.probs):max(2)
    local threshold = self.options.share * u.labelled.score:mean()
    self:log("threshold", threshold)
    return { weight = score:ge(threshold), target = label, indicator = score }
  end,
})
