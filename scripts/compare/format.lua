-- hm.format: a comparison's result as text, Markdown, LaTeX or CSV.
local errors = require("halfmoon.engine.errors")
local grid = require("halfmoon.util.grid")
local names = require("halfmoon.engine.names")
local summary = require("halfmoon.compare.summary")
local tabulate = require("halfmoon.util.tabulate")

---@param format string
---@param value any
---@return string
local function cell(format, value)
  return value and format:format(value) or ""
end

---@param group table[]
---@param seeds integer
---@return string[]
local function notes_on(group, seeds)
  local notes, noisy, any_chosen, unnamed = {}, {}, false, {}
  for _, row in ipairs(group) do
    for key, value in pairs(row.options) do
      if not (row.group .. " " .. row.name):find(" " .. key .. "=", 1, true) then
        unnamed[key] = value
      end
    end
    noisy[#noisy + 1], any_chosen = row.verdict == "noise" and row.name or nil, any_chosen or row.chosen
  end
  if noisy[1] then
    local subject = #noisy > 1 and 'The rows marked "noise" differ' or noisy[1] .. " differs"
    notes[1] = ("%s from %s by no more than noise: the interval includes 0."):format(subject, group[1].name)
  elseif seeds == 1 and #group > 1 then
    notes[1] = "One seed cannot tell a difference from noise."
  end
  notes[#notes + 1] = any_chosen and "* chosen from its grid by the mean validation score." or nil
  notes[#notes + 1] = next(unnamed) and ("Where they apply: %s."):format(grid.text(unnamed)) or nil
  for _, note in ipairs(group[1].notes) do
    notes[#notes + 1] = "Note: " .. note .. "."
  end
  return notes
end

---@param group table[]
---@param seeds integer
---@return hm.Table
local function group_table(group, seeds)
  local rows = { { "", "validation", "test", "sd", "gain", "95% interval", "verdict", "seconds" } }
  for i, row in ipairs(group) do
    rows[i + 1] = {
      row.name .. (row.chosen and " *" or ""),
      cell("%.2f", row.validation),
      cell("%.2f", row.mean),
      cell("%.2f", row.deviation),
      cell("%+.2f", i > 1 and row.gain),
      row.verdict and ("%+.2f to %+.2f"):format(row.gain_low, row.gain_high) or "",
      row.verdict or "",
      cell("%.1f", row.seconds),
    }
  end
  local title = ("%s, %s over %d seed%s"):format(
    group[1].group,
    group[1].metric,
    seeds,
    seeds == 1 and "" or "s"
  )
  return { title = title, rows = rows, left = 1, notes = notes_on(group, seeds) }
end

---Every group side by side.
---@param groups table[][]
---@param ranks { name: string, rank: number }[]
---@return hm.Table
local function overview(groups, ranks)
  local rows, notes = { { "" } }, {}
  for _, group in ipairs(groups) do
    table.insert(rows[1], group[1].group)
    for i, row in ipairs((summary.representatives(group))) do
      rows[i + 1] = rows[i + 1] or { row.family }
      table.insert(rows[i + 1], cell("%.2f", row.mean) .. cell(" ± %.2f", row.deviation))
      notes[1] = row.chosen and "Each grid is shown by the cell that validation chose." or notes[1]
    end
  end
  table.insert(rows[1], "average rank")
  for i, entry in ipairs(ranks) do
    table.insert(rows[i + 1], cell("%.2f", entry.rank))
  end
  for _, group in ipairs(groups) do
    notes[#notes + 1] = group[1].notes[1] and ("Note: %s."):format(table.concat(group[1].notes, "; ")) or nil
  end
  return { title = "Test scores, with their standard deviations", rows = rows, left = 1, notes = notes }
end

local WORDS =
  { "dataset", "metric", "method", "rule", "model", "name", "options", "verdict", "chosen", "notes" }
local FIGURES =
  { "labels", "validation", "mean", "deviation", "gain", "gain_low", "gain_high", "average_rank" }

---One line a row, for a spreadsheet.
---@param result table
---@return hm.Table
local function flat_table(result)
  local rows, rank_of = { { unpack(WORDS) } }, {}
  for _, entry in ipairs(result.ranks or {}) do
    rank_of[entry.name] = entry.rank
  end
  for _, name in ipairs(FIGURES) do
    table.insert(rows[1], name)
  end
  for i, row in ipairs(result.rows) do
    local own = { options = grid.text(row.options), notes = table.concat(row.notes, "; ") }
    own.average_rank, rows[i + 1] = rank_of[row.family], {}
    for column, name in ipairs(rows[1]) do
      rows[i + 1][column] = cell(column <= #WORDS and "%s" or "%.10g", own[name] or row[name])
    end
  end
  return { rows = rows, left = #WORDS }
end

---@param result table of hm.compare
---@param style? "text"|"markdown"|"latex"|"csv"
---@return string
return function(result, style)
  local lay_out = names.pick("format", tabulate, style or "text")
  local first = type(result) == "table" and type(result.rows) == "table" and result.rows[1]
  if not (type(first) == "table" and first.scores) then
    errors.raise("format: takes the result of hm.compare")
  elseif style == "csv" then
    return lay_out(flat_table(result))
  end
  local groups, pieces = summary.groups(result.rows), {}
  for i, group in ipairs(groups) do
    pieces[i] = lay_out(group_table(group, result.seeds))
  end
  pieces[#pieces + 1] = result.ranks and lay_out(overview(groups, result.ranks))
  return table.concat(pieces, "\n\n")
end
