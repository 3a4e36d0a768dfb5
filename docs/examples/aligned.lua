-- Distribution alignment for any rule: the wrapped rule sees predictions that have been aligned
-- with the class shares of the labelled rows.
local hm = require("halfmoon")

return hm.rule({
  wraps = true, -- self.base is the method's own rule, or --set rule.base=NAME

  init = function(self, task)
    self.align = hm.alignment(task.prior, task:momentum(0.999))
  end,

  weigh = function(self, u)
    local aligned = setmetatable({ probs = self.align(u.probs) }, { __index = u })
    aligned.logits = aligned.probs:clamp(1e-30):log() + u.logits:logsumexp(2, true)
    aligned.score, aligned.label = aligned.probs:max(2)
    return self.base:decide(aligned)
  end,
})
