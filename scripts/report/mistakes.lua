-- The most confident wrong pseudo-labels, among the latest that each sample of the pool was given.
local errors = require("halfmoon.engine.errors")
local tabulate = require("halfmoon.util.tabulate")
local text = require("halfmoon.report.text")

---@class hm.Mistake
---@field row integer in the data, from 1 and without the header
---@field index integer in the pool
---@field label string
---@field truth string "other" for a sample of none of the classes
---@field score number
---@field weight number
---@field sample string

local WIDEST_NAME, WIDEST_SAMPLE = 18, 56

---@param mistakes hm.Mistake[]
---@return string
local function as_table(mistakes)
  local rows = { { "row", "label", "truth", "score", "weight", "sample" } }
  for i, m in ipairs(mistakes) do
    rows[i + 1] = {
      ("%d"):format(m.row),
      text.shorten(m.label, WIDEST_NAME),
      text.shorten(m.truth, WIDEST_NAME),
      ("%.4f"):format(m.score),
      ("%.2f"):format(m.weight),
      text.shorten(m.sample, WIDEST_SAMPLE),
    }
  end
  return tabulate.text({ rows = rows, left = #rows[1] })
end

---@param mistakes hm.Mistake[]
---@param summary string
---@return hm.Mistake[]
local function shown_with(mistakes, summary)
  return setmetatable(mistakes, {
    __tostring = function()
      return #mistakes > 0 and as_table(mistakes) .. "\n" .. summary or summary
    end,
    __index = { summary = summary },
  })
end

---@param run hm.Run
---@param count? integer 10 by default
---@return hm.Mistake[] mistakes its field `summary` says how many there are in all
return function(run, count)
  count = count or 10
  errors.expect_count("mistakes: the count", count, 0)
  local latest, truth, classes = run.monitor:latest(), run.monitor.truth, run.data.classes
  if not latest then
    return shown_with({}, "This run has made no pseudo-labels.")
  end
  local checked = latest.label:bool():logical_and(truth:bool())
  if checked:sum():item() == 0 then
    return shown_with({}, "No pseudo-label can be checked: the data has no label for these samples.")
  end
  local wrong = checked:logical_and(latest.label:ne(truth)):nonzero()
  local index = wrong[select(2, latest.score[wrong]:topk(math.min(count, #wrong)))]
  local rows, mistakes = run.data.parts.unlabelled[index], {}
  local samples = run.source.describe(rows)
  for i, at in ipairs(index:tolist()) do
    mistakes[i] = {
      row = rows[i]:item(),
      index = at,
      label = classes[latest.label[at]:item()],
      truth = classes[truth[at]:item()] or "other",
      score = latest.score[at]:item(),
      weight = latest.weight[at]:item(),
      sample = samples[i],
    }
  end
  local summary =
    "%d of the %d latest pseudo-labels that can be checked are wrong; the rule kept %d of those."
  return shown_with(
    mistakes,
    summary:format(#wrong, checked:sum():item(), latest.weight[wrong]:gt(0):sum():item())
  )
end
