-- DAST+, the paper's appendix D: DAST with the data set's own augmentations. With pairs = "labels"
-- (graphs and tables) it is DAST on the strong view. With pairs = "views" (images) the weak view's labels
-- train the strong view, and the two views of a sample are its contrastive pair.
local dast = require("halfmoon.methods.dast")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")

---@class hm.DastPlus: hm.Dast
local dast_plus = options.merge(dast, {
  name = "dast+",
  about = "dast with the data set's strong view",
  view = "strong",
  refresh_view = "strong",
  options = options.merge(dast.options, { pairs = "labels" }),
  limits = options.merge(dast.limits, { pairs = { "labels", "views" } }),
})

---@param model hm.Network
---@param batch hm.Batch
---@param steps integer
---@return hm.Tensor
function dast_plus:joint_loss(model, batch, steps)
  local o, rows = self.options, #batch.index
  if o.pairs == "labels" then
    return dast.joint_loss(self, model, batch, steps)
  end
  local x, weak, strong, all = model:outputs(batch.x, batch.weak, batch.strong)
  local z = model:project(all.features):split({ #batch.y, 2 * rows })
  local l_pairs = self:contrast(z[2], hm.cat({ batch.index, batch.index })):mean()
  local l_unlabelled = self:unlabelled_loss(self:judge(weak), strong) + o.contrast * l_pairs
  return self:labelled_loss(x.logits, z[1], batch.y) + o.lambda_u * l_unlabelled
end

return hm.method(dast_plus)
