-- DebiasPL (Wang et al., 2022): take the model's bias, the log of its mean prediction, out of the
-- pseudo-labels, and put it into the loss as a margin.
local hm = require("halfmoon")

return hm.rule({
  options = { threshold = 0.95, strength = 0.4, momentum = "auto" },

  init = function(self, task)
    self.mean = hm.full({ task.classes }, 1 / task.classes)
  end,

  bias = function(self)
    return self.options.strength * self.mean:clamp(1e-12):log() -- [K]
  end,

  weigh = function(self, u)
    self.mean = self.mean:lerp(u.probs:mean(1), 1 - self.task:momentum(0.999, self.options.momentum))
    local score, label = (u.logits - self:bias()):softmax(2):max(2)
    self:log("threshold", self.options.threshold)
    self:log("mean_prediction", self.mean)
    return { weight = score:ge(self.options.threshold), target = label, indicator = score }
  end,

  criterion = function(self, _, out)
    return hm.cross_entropy(out.logits + self:bias(), out.target)
  end,
})
