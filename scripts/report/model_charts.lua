-- Charts of the model that was chosen on validation.
local density = require("halfmoon.engine.density")
local text = require("halfmoon.report.text")

local model_charts = {}

---@param found hm.Evidence
---@return hm.Chart
function model_charts.confusion(found)
  local counts, labels, rows = {}, found.test_label:tolist(), #found.test_label
  local most, commonest = 0, ""
  for i, truth in ipairs(found.test_truth:tolist()) do
    counts[truth] = counts[truth] or {}
    counts[truth][labels[i]] = (counts[truth][labels[i]] or 0) + 1
    if labels[i] ~= truth and counts[truth][labels[i]] > most then
      most = most + 1
      commonest = (" The commonest mistake takes %s for %s, in %s."):format(
        text.quote(found.classes[truth]),
        text.quote(found.classes[labels[i]]),
        text.count(most, "row")
      )
    end
  end
  local which = rows < found.test_rows and ("%d of the %d"):format(rows, found.test_rows) or "the " .. rows
  return {
    kind = "confusion",
    name = "confusion",
    title = "Confusion matrix",
    caption = ("On %s test rows. Darker is a larger share of the true class.%s"):format(which, commonest),
    classes = found.classes,
    counts = counts,
  }
end

---Nil if the features are not all finite.
---@param found hm.Evidence
---@return hm.Chart?
function model_charts.map(found)
  if found.features:isfinite():all():item() == 0 then
    return nil
  end
  local truths, labels, points, unknown = found.truth:tolist(), found.label:tolist(), {}, false
  for i, place in ipairs(density.tsne(found.features):tolist()) do
    local truth = truths[i]
    local is_wrong = truth > 0 and truth <= #found.classes and truth ~= labels[i]
    local role = i <= found.labelled and "labelled" or is_wrong and "wrong" or nil
    points[i] = { x = place[1], y = place[2], class = truth > 0 and truth or labels[i], role = role }
    unknown = unknown or truth == 0
  end
  local caption = "%d training rows, coloured by true class%s. Only nearness has a meaning."
  return {
    kind = "map",
    name = "tsne",
    title = "t-SNE of the features",
    caption = caption:format(#points, unknown and ", or by the predicted one where that is unknown" or ""),
    classes = found.classes,
    points = points,
  }
end

return model_charts
