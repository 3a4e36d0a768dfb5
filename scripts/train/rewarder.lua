-- SemiReward's rewarder R and generator G (Li et al., 2024). R scores a sample's label from that
-- sample's features alone. Both read detached features, and have optimisers of their own.
local hm = require("halfmoon")
local rules = require("halfmoon.train.rule")
local nn = hm.nn

---R: [B, width] and [B, K] to [B]. The paper's cross-attention would have one key, and so nothing
---to choose from; the product of the two embeddings takes its place.
local Reward = nn.module({
  name = "Reward",

  init = function(self, features, classes, width)
    self.sample = nn.Sequential(nn.Linear(features, width), nn.LayerNorm(width))
    self.label = nn.Sequential(nn.Linear(classes, width, false), nn.LayerNorm(width))
    self.mlp = nn.Sequential(nn.Linear(width, width, { activation = "relu" }), nn.Linear(width, 1))
  end,

  forward = function(self, features, label)
    return self.mlp(self.sample(features) * self.label(label)):squeeze(2):sigmoid()
  end,
})

local LOGIT_LENGTH = 4

---G: [B, width] to soft labels [B, K], so that it gets a gradient. Its logits have a fixed length:
---free ones saturate on a few classes while R is still untrained, and the gradient then vanishes.
local Generator = nn.module({
  name = "Generator",

  init = function(self, features, classes, width)
    self.mlp = nn.Sequential(nn.Linear(features, width, { activation = "relu" }), nn.Linear(width, classes))
  end,

  forward = function(self, features)
    return (LOGIT_LENGTH * hm.normalize(self.mlp(features))):softmax(2)
  end,
})

---@class hm.Rewarder
---@field classes integer
---@field reward hm.Module
---@field generator hm.Module
---@field optimisers { reward: hm.Optimiser, generator: hm.Optimiser }
---@field step? integer of the latest update
local Rewarder = {
  options = { reward_lr = 5e-3, reward_width = 64, reward_rows = 64 },
  limits = {
    reward_lr = { 0, 1 },
    reward_width = { 2, 4096, whole = true },
    reward_rows = { 1, 2 ^ 20, whole = true },
  },
}
Rewarder.__index = Rewarder

---@param task hm.Task
---@param o table<string, any> the rule's options, which include `Rewarder.options`
---@return hm.Rewarder
function Rewarder.new(task, o)
  local width, classes = o.reward_width, task.classes
  local reward = Reward(task.features, classes, width)
  local generator = Generator(task.features, classes, width)
  local optimisers = { reward = hm.optim.Adam(reward), generator = hm.optim.Adam(generator) }
  local self = { classes = classes, reward = reward, generator = generator, optimisers = optimisers }
  return setmetatable(self, Rewarder)
end

---@param features hm.Tensor [B, width]
---@param target hm.Tensor labels [B] or probabilities [B, K]
---@return hm.Tensor rewards [B], without gradient
function Rewarder:score(features, target)
  return hm.no_grad(self.reward, features, hm.one_hot(rules.hard(target), self.classes))
end

---@param optimiser hm.Optimiser
---@param lr number
---@param residual hm.Tensor whose mean square is the loss
local function descend(optimiser, lr, residual)
  optimiser.options.lr = lr
  optimiser:zero_grad()
  residual:square():mean():backward()
  optimiser:step()
end

---@param self hm.Rewarder
---@param features hm.Tensor [n, width]
---@param label hm.Tensor [n], taken as true
---@param lr number
local function update(self, features, label, lr)
  -- L_G = (R(f, G(f)) - 1)^2
  local fake = self.generator(features)
  descend(self.optimisers.generator, lr, self.reward(features, fake) - 1)

  -- L_R = (R(f, g) - S(y, g))^2, with S = (cos + 1) / 2. G soon stops supplying wrong labels, so g
  -- is also a random label, and the true one.
  local drawn = hm.one_hot(hm.randint(self.classes, { #label }), self.classes)
  local candidates = hm.cat({ fake:detach(), drawn, hm.one_hot(label, self.classes) })
  local cosine = hm.normalize(candidates):gather(2, hm.cat({ label, label, label }):unsqueeze(2)):squeeze(2)
  local reward = self.reward(hm.cat({ features, features, features }), candidates)
  descend(self.optimisers.reward, lr, reward - (cosine + 1) / 2)
end

---@param rows hm.Tensor
---@param most integer
---@return hm.Tensor
local function subsample(rows, most)
  return #rows <= most and rows or rows[hm.randperm(#rows):narrow(1, 1, most)]
end

---One update a step, on labelled rows and on those that `decision` accepts.
---@param u hm.Unlabelled
---@param decision? hm.Decision
---@param o table<string, any>
function Rewarder:learn(u, decision, o)
  if self.step == u.step then -- a survey of the pool weighs many batches in one step
    return
  end
  self.step = u.step
  local rows = subsample(hm.arange(#u.labelled.label), o.reward_rows)
  local features, label = u.labelled.features[rows], u.labelled.label[rows]
  if decision then
    local pseudo = rules.hard(decision.target)
    rows = subsample(decision.weight:bernoulli():logical_and(pseudo):nonzero(), o.reward_rows)
    features, label = hm.cat({ features, u.features[rows] }), hm.cat({ label, pseudo[rows] })
  end
  hm.enable_grad(update, self, features, label, o.reward_lr)
end

return Rewarder
