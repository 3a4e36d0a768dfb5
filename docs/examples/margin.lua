-- Keep a pseudo-label that is far enough ahead of the runner-up.
local hm = require("halfmoon")

return hm.rule({
  options = { gap = 0.8 }, -- --set rule.gap=0.9

  weigh = function(self, u)
    local top = u.probs:topk(2, 2) -- [B, 2]
    local margin = top:select(2, 1) - top:select(2, 2) -- [B]
    self:log("threshold", self.options.gap)
    return { weight = margin:ge(self.options.gap), indicator = margin }
  end,
})
