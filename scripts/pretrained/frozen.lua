-- A run on frozen features: the backbone's outputs stand in for the samples, and only heads learn.
local constructors = require("halfmoon.engine.constructors")
local embedding = require("halfmoon.pretrained.embedding")
local features_of = require("halfmoon.pretrained.feature_cache")
local functional = require("halfmoon.engine.functional")
local joining = require("halfmoon.engine.tensor.shape")
local nn = require("halfmoon.nn")
local ops = require("halfmoon.engine.ops")
local random = require("halfmoon.engine.random")
local Rows = require("halfmoon.pretrained.feature_rows")

local frozen = {
  epoch = 100,
  options = {
    frozen = false,
    weak_views = 0, -- draws of each sample that are embedded; with 0 the sample itself stands in
    strong_views = 0,
    noise = 0.5, -- the share of a strong view's features that are dropped
    neighbours = 0, -- a strong view is that of a row drawn from the sample and this many nearest to it
    width = 0, -- of a hidden layer under the classifier
  },
  limits = {
    weak_views = { 0, 64, whole = true },
    strong_views = { 0, 64, whole = true },
    noise = { 0, 0.99 },
    neighbours = { 0, 1024, whole = true },
    width = { 0, 2 ^ 16, whole = true },
  },
  defaults = {
    epochs = 20,
    batch = 64,
    unlabelled_batch = 256,
    optimiser = "adamw",
    lr = 1e-3,
    weight_decay = 5e-4,
    schedule = "cosine",
    evaluations = 20,
    ["rule.threshold"] = 0.95,
    ["method.apart"] = false,
  },
}

---@type fun(options: table, input: { features: integer }): hm.Module
frozen.Encoder = nn.module({
  name = "Frozen",
  init = function(self, chosen, input)
    self.hidden = chosen.width > 0 and nn.Linear(input.features, chosen.width, { activation = "relu" }) or nil
    self.features, self.linear_head = self.hidden and chosen.width or input.features, true
  end,
  forward = function(self, rows)
    return self.hidden and self.hidden(rows.features) or rows.features
  end,
})

---@param draws? hm.Tensor [N, K, D], beside the training rows
---@param noise number
---@return fun(rows: hm.FeatureRows, index: hm.Tensor): hm.FeatureRows
local function view_of(draws, noise)
  return function(rows, index)
    local features = rows.features
    if draws then
      local count = draws:size(2)
      features, index =
        draws:reshape(-1, draws:size(3)), (index - 1) * count + random.randint(1, count, { #index })
    end
    return Rows.new(random.dropout(features:index_select(1, index), noise, true))
  end
end

---`view`, of a row drawn from each one and its nearest neighbours (as in SCAN; Van Gansbeke et al., 2020).
---@param view fun(rows: hm.FeatureRows, index: hm.Tensor): hm.FeatureRows
---@param features hm.Tensor of the training rows
---@param count integer
---@return fun(rows: hm.FeatureRows, index: hm.Tensor): hm.FeatureRows
local function of_neighbours(view, features, count)
  local own = constructors.arange(#features):to(features.device):unsqueeze(2)
  local near =
    joining.cat({ own, ops.knn(functional.normalize(features), math.min(count, #features - 1)) }, 2)
  return function(rows, index)
    return view(
      rows,
      near:index_select(1, index):gather(2, random.randint(1, near:size(2), { #index, 1 })):flatten()
    )
  end
end

---Features are centred on the training rows' mean, and each row is scaled to a mean square of 1.
---@param source hm.Source
---@param config hm.Config
---@param parts table<string, hm.Tensor>
---@param hardware table the run's
---@return hm.Encoded
function frozen.encode(source, config, parts, hardware)
  local cache, chosen = embedding(source, config, parts.training, hardware), config.model.options
  local plain = features_of(cache, "plain", 1, joining.cat({ parts.training, parts.validation, parts.test }))
  local training, validation, test = unpack(plain:split({ #parts.training, #parts.validation, #parts.test }))
  local centre, width = training:mean(1), plain:size(2)
  local function standardised(features)
    return functional.normalize(features - centre) * math.sqrt(width)
  end
  local function view(name, count, noise)
    local draws = {}
    for draw = 1, count do
      draws[draw] = standardised(features_of(cache, name, draw, parts.training))
    end
    return view_of(draws[1] and joining.stack(draws, 2):to(hardware.device), noise)
  end
  local views = {}
  for name in pairs(config.data.views) do -- a view of the user's is never left out
    local is_strong = name ~= "weak" and name ~= "tta"
    local count = math.max(is_strong and chosen.strong_views or chosen.weak_views, 1)
    views[name] = view(name, count, name == "strong" and chosen.noise or 0)
  end
  views.plain = view_of(nil, 0)
  views.weak = views.weak or view("weak", chosen.weak_views, 0)
  views.strong = views.strong or view("strong", chosen.strong_views, chosen.noise)
  if chosen.neighbours > 0 then
    views.strong = of_neighbours(views.strong, standardised(training):to(hardware.device), chosen.neighbours)
  end
  views.tta = views.tta or views.weak
  return {
    input = { features = width },
    views = views,
    training = Rows.new(standardised(training)),
    validation = Rows.new(standardised(validation)),
    test = Rows.new(standardised(test)),
  }
end

return frozen
