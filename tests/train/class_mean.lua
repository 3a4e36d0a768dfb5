-- Keep a pseudo-label that is at least as confident as its class has been lately.
local hm = require("halfmoon")

return hm.rule({
  name = "class-mean",
  options = { momentum = 0.99 }, -- --set rule.momentum=0.9

  init = function(self, task)
    self.level = hm.full({ task.classes }, 0.95) -- [K]
  end,

  weigh = function(self, u)
    local member = hm.one_hot(u.label, self.level:size(1)) -- [B, K]
    local seen = member:sum(1)
    local mean = (member * u.score:unsqueeze(2)):sum(1) / seen:clamp(1)
    local moved = self.level:lerp(mean, 1 - self.options.momentum)
    self.level = hm.where(seen:gt(0), moved, self.level)
    return u.score:ge(self.level:index_select(1, u.label)) -- [B]
  end,
})
