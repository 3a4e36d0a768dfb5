-- DAST, Algorithm 1. Each head is trained on labels that the other one makes: the classifier's
-- confident labels y^c choose contrastive pairs, and labels y^p propagated over the projections
-- train the classifier. docs/methods.md lists the departures from the printed formulas.
local hm = require("halfmoon")

local PAPER_EPOCHS = 120

---@class hm.Dast: hm.Method
local dast = {
  name = "dast",
  about = "a classifier and a contrastive head that label rows for each other",
  rule = "fixed", -- Eq. 4
  view = "weak", -- of the unlabelled rows
  options = {
    lambda_u = 1,
    warmup_epochs = 40, -- T_warm
    refresh_epochs = 5, -- T
    contrast = 1, -- the weight of Eq. 1
    temperature = 0.07, -- tau
    negatives_only = false, -- Eq. 1's denominator as printed
    k = 50,
    power = 1,
    mu = 0.5,
    beta = 0.3, -- 0 turns propagation off
    alpha = 0.95, -- of Eq. 7
    scale_rows = true, -- false is Eq. 7 as printed
  },
  limits = {
    lambda_u = { 0 },
    warmup_epochs = { 0 },
    refresh_epochs = { 0 },
    contrast = { 0 },
    temperature = { 1e-4 },
    k = { 1, 4096, whole = true },
    power = { 1e-3 },
    mu = { 0, 0.9999 },
    beta = { 0, 1 },
    alpha = { 0, 1 },
  },
}

---@param task hm.Task
function dast:init(task)
  -- In a run shorter than the paper's, T and T_warm keep their share of it.
  self.epoch = math.min(task.epoch, task.steps / PAPER_EPOCHS)
  self.labelled, self.unlabelled = task.labelled, task.unlabelled
end

---Eq. 1 over one batch. Rows without a label or without a positive add nothing.
---@param z hm.Tensor [B, 32]
---@param labels hm.Tensor [B]
---@return hm.Tensor [B]
function dast:contrast(z, labels)
  return hm.contrastive(z, labels, self.options.temperature, self.options.negatives_only)
end

---Eq. 5 to 7.
---@param z hm.Tensor [N, D], unit vectors
---@param y_hat hm.Tensor [N, K], Eq. 6
---@return hm.Tensor [N], y^p, with 0 where no class passes
function dast:propagate(z, y_hat)
  local o, blend = self.options, y_hat
  if o.beta > 0 then
    local c = hm.propagate(y_hat, z, hm.knn(z, math.min(o.k, #z - 1)), o.mu, o.power):clamp(0)
    blend = y_hat:lerp(o.scale_rows and c / c:sum(2, true):clamp(1e-30) or c, o.beta)
  end
  local score, label = blend:max(2)
  return label:where(score:ge(o.alpha), 0)
end

---@param model hm.Network
function dast:refresh(model)
  local survey = self:survey(model, self.refresh_view)
  local z = self.options.contrast > 0 and hm.no_grad(model.project, model, survey.features)
    or hm.normalize(survey.features)
  self.y_p = self:propagate(z, survey.targets):narrow(1, self.labelled + 1, self.unlabelled)
end

---Eq. 3's labelled part.
---@param logits hm.Tensor
---@param z hm.Tensor
---@param y hm.Tensor
---@return hm.Tensor
function dast:labelled_loss(logits, z, y)
  return hm.cross_entropy(logits, y):mean() + self.options.contrast * self:contrast(z, y):mean()
end

---Eq. 3, after `steps` steps past the warm-up.
---@param model hm.Network
---@param batch hm.Batch
---@param steps integer
---@return hm.Tensor
function dast:joint_loss(model, batch, steps)
  local o, index = self.options, batch.index
  if not self.y_p or steps % math.ceil(math.max(o.refresh_epochs * self.epoch, 1)) == 0 then
    self:refresh(model)
  end

  local x, u, both = model:outputs(batch.x, batch[self.view])
  local z = model:project(both.features):split({ #batch.y, #index })
  local guess = self:judge(u)
  -- A soft weight is the chance of joining the pairs, so it counts for a row's partners too.
  local label = guess.target:dim() == 2 and guess.target:argmax(2) or guess.target
  local y_c = label:where(guess.weight:bernoulli(), 0)
  local y_p = { target = self.y_p[index] }
  y_p.weight = y_p.target:bool():float()
  self:track("propagated", y_p)

  local l_labelled = self:labelled_loss(x.logits, z[1], batch.y)
  local l_unlabelled = self:unlabelled_loss(guess, u, y_p) -- Eq. 2
    + o.contrast * self:contrast(z[2], y_c):mean()
  return l_labelled + o.lambda_u * l_unlabelled
end

---@param model hm.Network
---@param batch hm.Batch
---@return hm.Tensor
function dast:loss(model, batch)
  local after_warmup = batch.step - 1 - math.floor(self.options.warmup_epochs * self.epoch)
  if after_warmup >= 0 then
    return self:joint_loss(model, batch, after_warmup)
  end
  local logits, features = model(batch.x) -- lambda = 0, but the rule still sees every batch
  self:observe(model, batch.weak)
  return self:labelled_loss(logits, model:project(features), batch.y)
end

return hm.method(dast)
