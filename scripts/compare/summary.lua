-- From each row's results to means, paired intervals, the cells that validation chooses, and ranks.
local grid = require("halfmoon.util.grid")
local interval = require("halfmoon.util.interval")

local summary = {}
local SAME = 1e-9 -- means of the same scores in another order differ by rounding

---@param planned hm.PlannedRow
---@param results table[] one a seed
---@return table
function summary.row(planned, results)
  local first, validations, options = results[1], {}, grid.text(planned.varied)
  local row = { options = planned.options, scores = {}, weights = {}, seconds = 0, family = planned.family }
  for _, key in ipairs({ "dataset", "notes", "labels", "method", "rule", "model", "metric" }) do
    row[key] = first[key]
  end
  row.dataset = planned.config.data.name
  row.name = planned.family .. (options ~= "" and " " .. options or "")
  row.group = ("%s, %d labels%s"):format(row.dataset, row.labels, planned.condition:gsub("^.", ", %0"))
  for i, result in ipairs(results) do
    row.scores[i], row.weights[i], validations[i] = result.test, result.weights, result.validation
    row.seconds = row.seconds + result.seconds
  end
  row.validation = interval.of(validations)
  row.mean, row.deviation = interval.of(row.scores)
  return row
end

---@param row table
---@param first table
local function add_gain(row, first)
  local gains = {}
  for seed, score in ipairs(row.scores) do
    gains[seed] = score - first.scores[seed]
  end
  local gain, _, margin = interval.of(gains)
  row.gain, row.gain_low, row.gain_high = gain, margin and gain - margin, margin and gain + margin
  if margin and not rawequal(row, first) then
    row.verdict = row.gain_low > SAME and "better" or row.gain_high < -SAME and "worse" or "noise"
  end
end

---The rows of each group.
---@param rows table[]
---@return table[][]
function summary.groups(rows)
  local groups = {}
  for i, row in ipairs(rows) do
    if i == 1 or row.group ~= rows[i - 1].group then
      groups[#groups + 1] = {}
    end
    table.insert(groups[#groups], row)
  end
  return groups
end

---One row of each family: the cell with the best mean validation score. Test scores play no part.
---@param group table[]
---@return table[] rows
---@return table<string, integer> cells of each family
function summary.representatives(group)
  local best, place, cells = {}, {}, {}
  for _, row in ipairs(group) do
    local at = place[row.family] or #best + 1
    place[row.family], cells[row.family] = at, (cells[row.family] or 0) + 1
    best[at] = best[at] and best[at].validation >= row.validation - SAME and best[at] or row
  end
  return best, cells
end

---Rank 1 has the highest mean test score, and ties share their ranks.
---@param groups table[][]
---@return { name: string, rank: number }[]
local function average_ranks(groups)
  local ranks = {}
  for _, group in ipairs(groups) do
    local rows = summary.representatives(group)
    for i, row in ipairs(rows) do
      local rank = 0.5
      for _, other in ipairs(rows) do
        rank = rank + (math.abs(other.mean - row.mean) <= SAME and 0.5 or other.mean > row.mean and 1 or 0)
      end
      ranks[i] = { name = row.family, rank = (ranks[i] and ranks[i].rank or 0) + rank / #groups }
    end
  end
  return ranks
end

---@param rows table[]
---@param seeds integer
---@return table result
function summary.whole(rows, seeds)
  local groups = summary.groups(rows)
  for _, group in ipairs(groups) do
    local best, cells = summary.representatives(group)
    for _, row in ipairs(group) do
      add_gain(row, group[1])
    end
    for _, row in ipairs(best) do
      row.chosen = cells[row.family] > 1 or nil
    end
  end
  return { seeds = seeds, rows = rows, ranks = #groups > 1 and average_ranks(groups) or nil }
end

return summary
