-- Running a model over many rows, and scoring it.
local errors = require("halfmoon.engine.errors")
local functional = require("halfmoon.engine.functional")
local joining = require("halfmoon.engine.tensor.shape")
local settings = require("halfmoon.engine.settings")
local statistics = require("halfmoon.engine.statistics")

local evaluate = {}

---The output in evaluation mode, without gradient.
---@param model hm.Network
---@param rows hm.Rows
---@param with_features? boolean
---@return hm.Output
function evaluate.outputs(model, rows, with_features)
  local logits, features, was_training = {}, {}, model.training
  local function restore()
    model:train(was_training)
  end
  errors.finally(restore, nil, settings.no_grad, function()
    model:eval()
    local at_once = rows.at_once or 1024
    for first = 1, rows:count(), at_once do
      local z, h = model(rows:narrow(first, math.min(at_once, rows:count() - first + 1)))
      logits[#logits + 1], features[#features + 1] = z, with_features and h or nil
    end
  end)
  return { logits = joining.cat(logits), features = with_features and joining.cat(features) or nil }
end

---@param model hm.Network
---@param part hm.HeldOut
---@param metric "auroc"|"accuracy"
---@return number score a percentage; NaN if the model's output is not finite
---@return number loss
function evaluate.score(model, part, metric)
  local logits = evaluate.outputs(model, part.rows).logits
  local loss = functional.cross_entropy(logits, part.labels):mean():item()
  if not (loss < math.huge) then
    return 0 / 0, loss
  elseif metric == "auroc" then
    return 100 * statistics.auroc(logits:select(2, 2) - logits:select(2, 1), part.labels:eq(2)), loss
  end
  return 100 * logits:argmax(2):eq(part.labels):sum():item() / logits:size(1), loss
end

return evaluate
