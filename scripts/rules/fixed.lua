-- One threshold on confidence, as in FixMatch and DAST's Eq. 4.
local hm = require("halfmoon")

return hm.rule({
  name = "fixed",
  about = "keeps pseudo-labels at or above one confidence",
  options = { threshold = 0.95 },
  limits = { threshold = { 0 } },

  ---@param self hm.Rule
  ---@param u hm.Unlabelled
  weigh = function(self, u)
    self:log("threshold", self.options.threshold)
    return u.score:ge(self.options.threshold)
  end,
})
