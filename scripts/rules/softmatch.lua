-- SoftMatch (Chen et al., 2023) as USB runs it. The weight is a Gaussian of the aligned confidence,
-- cut off at its mean. The label comes from the prediction before alignment.
local hm = require("halfmoon")

---@class hm.SoftMatch: hm.Rule
local softmatch = {
  name = "softmatch",
  about = "soft weights that fall off below the running mean of confidence",
  options = { momentum = "auto", sigmas = 2, align = "uniform" },
  limits = { sigmas = { 1e-3, 1e3 }, align = { "uniform", "prior", "labelled", "none" } },
}

---@param task hm.Task
function softmatch:init(task)
  self.mu, self.variance = hm.tensor(1 / task.classes), hm.tensor(1)
  self.alignment = hm.alignment(self.options.align == "prior" and task.prior or task.classes)
end

---@param u hm.Unlabelled
function softmatch:weigh(u)
  local o, score = self.options, u.score
  local momentum = self.task:momentum(0.999, o.momentum)
  if o.align ~= "none" then
    self.alignment.momentum = momentum
    score = self.alignment(u.probs, o.align == "labelled" and u.labelled.probs or nil):amax(2)
  end

  self.mu = self.mu:lerp(score:mean(), 1 - momentum)
  if #score > 1 then -- one row has no unbiased variance
    self.variance = self.variance:lerp(score:var(), 1 - momentum)
  end
  self:log("threshold", self.mu)

  local shortfall = (self.mu - score):clamp(0)
  local spread = (2 / o.sigmas ^ 2 * self.variance):clamp(1e-30)
  return { weight = (shortfall:square() / -spread):exp(), indicator = score }
end

return hm.rule(softmatch)
