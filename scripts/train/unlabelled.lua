-- `u`: the unlabelled batch as a rule sees it. The pool's hidden labels are not reachable from it.
local errors = require("halfmoon.engine.errors")
local frozen = require("halfmoon.nn.batch_norm").frozen -- a rule's passes leave the running moments alone
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")
local random = require("halfmoon.engine.random")
local settings = require("halfmoon.engine.settings")

---@class hm.Prediction: hm.Output
---@field probs hm.Tensor [B, K]
---@field label hm.Tensor [B], the most likely class
---@field score hm.Tensor [B], its probability

---@class hm.Unlabelled: hm.Prediction
---@field index hm.Tensor [B], places in the pool
---@field step integer
---@field labelled hm.Prediction the labelled batch, whose `label` is the true one
---@field view fun(self: hm.Unlabelled, name: string, rows?: hm.Tensor): hm.Prediction

local FIELDS = { "features", "index", "label", "labelled", "logits", "probs", "score", "step", "view" }

local unlabelled = {}

---@param logits hm.Tensor
---@param features hm.Tensor
---@return hm.Prediction
local function prediction(logits, features)
  local probs = logits:softmax(2)
  local score, label = probs:detach():max(2)
  return { logits = logits, features = features, probs = probs, label = label, score = score }
end

---@param run hm.Run
---@param output hm.Output the model's, on the rows `index`
---@param index hm.Tensor
---@return hm.Unlabelled
function unlabelled.new(run, output, index)
  local model, data, batch = run.state.model, run.data, run.batch
  ---@type any
  local u = prediction(output.logits:detach(), output.features:detach())
  u.index, u.step = index, batch.step

  ---One more pass, with gradient and dropout, on a new view of all the rows or of some.
  local function view(_, name, rows)
    if rows and not handles.is_tensor(rows) then
      errors.raise("u:view: 'rows' must be a mask or indices into the batch, got %s", type(rows))
    end
    return prediction(frozen(model, data:view(name, (rows and index[rows] or index) + data.labelled)))
  end

  return setmetatable(u, {
    __index = function(_, key)
      if key == "view" then
        return view
      elseif key ~= "labelled" then
        errors.raise("%s", names.unknown("field of u", key, FIELDS))
      end
      -- Its own stream, so that reading it changes no other draw.
      u.labelled = prediction(
        random.with(run.config.seed, "labelled pass", batch.step, settings.no_grad, frozen, model, batch.x)
      )
      u.labelled.label = batch.y
      return u.labelled
    end,
  })
end

unlabelled.FIELDS, unlabelled.prediction = FIELDS, prediction
return unlabelled
