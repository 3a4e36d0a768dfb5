-- FixMatch (Sohn et al., 2020), section 2. The weak view is a separate pass without gradient;
-- `joint` sends it through with the other rows, as USB does for images. Otherwise `apart` gives
-- the strong view a pass of its own, so that distorted images stay out of the others' batch statistics.
local hm = require("halfmoon")

---@class hm.FixMatch: hm.Method
local fixmatch = {
  name = "fixmatch",
  about = "confident labels from a weak view train a strong view",
  rule = "fixed",
  options = { lambda_u = 1, joint = false, apart = false },
  limits = { lambda_u = { 0 } },
}

---@param model hm.Network
---@param batch hm.Batch
---@return hm.Tensor
function fixmatch:loss(model, batch)
  local guess, x, strong, weak
  if self.options.joint then
    x, strong, weak = model:outputs(batch.x, batch.strong, batch.weak)
    guess = self:judge(weak)
  elseif self.options.apart then
    guess = self:guess(model, batch.weak)
    x, strong = model:outputs(batch.x), model:aside(batch.strong)
  else
    guess = self:guess(model, batch.weak)
    x, strong = model:outputs(batch.x, batch.strong)
  end
  local l_s = hm.cross_entropy(x.logits, batch.y):mean() -- Eq. 3
  local l_u = self:unlabelled_loss(guess, strong) -- Eq. 4: divided by all the rows
  return l_s + self.options.lambda_u * l_u
end

return hm.method(fixmatch)
