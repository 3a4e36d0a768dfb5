-- Pseudo-Label (Lee, 2013) as USB runs it: one weak view gives both the target and the prediction,
-- a threshold filters the targets, and the unlabelled loss ramps up.
local hm = require("halfmoon")

---@class hm.PseudoLabel: hm.Method
local pseudo_label = {
  name = "pseudo-label",
  about = "trains on its own confident predictions",
  rule = "fixed",
  options = { lambda_u = 1, ramp = 0.4 }, -- the ramp is a share of the run
  limits = { lambda_u = { 0 }, ramp = { 0, 1 } },
}

---@param task hm.Task
function pseudo_label:init(task)
  self.steps = task.steps
end

---@param model hm.Network
---@param batch hm.Batch
---@return hm.Tensor
function pseudo_label:loss(model, batch)
  local x, weak = model:outputs(batch.x, batch.weak)
  local l_s = hm.cross_entropy(x.logits, batch.y):mean()
  local l_u = self:unlabelled_loss(self:judge(weak), weak)
  local ramp = math.min(1, batch.step / math.max(self.options.ramp * self.steps, 1))
  return l_s + self.options.lambda_u * ramp * l_u
end

return hm.method(pseudo_label)
