-- The page of a comparison.
local charts = require("halfmoon.report.comparison_charts")
local comparison = require("halfmoon.report.comparison")
local errors = require("halfmoon.engine.errors")
local options = require("halfmoon.util.options")
local Page = require("halfmoon.report.page")
local run_page = require("halfmoon.report.run_page")
local text = require("halfmoon.report.text")

local comparison_page = {}
local MOST_OPENED, MOST_MAPS = 12, 6 -- rows with their first run's figures, and with its t-SNE

---@param rows table[]
---@return string
local function group_title(rows)
  return rows[1].group:sub(#(rows[1].dataset:match("^.*/") or "") + 1) -- without the data's folder
end

---@param page hm.Page
local function add_table(page, rows)
  local lines, any_chosen = { { "", "test", "gain", "verdict", "95% interval", "sd", "validation" } }, false
  for i, row in ipairs(rows) do
    any_chosen = any_chosen or row.chosen
    lines[i + 1] = {
      row.name .. (row.chosen and " *" or ""),
      ("%.2f"):format(row.mean),
      i > 1 and ("%+.2f"):format(row.gain) or "",
      row.verdict or "",
      i > 1 and row.gain_low and row.gain_high and ("%+.2f to %+.2f"):format(row.gain_low, row.gain_high)
        or "",
      row.deviation and ("%.2f"):format(row.deviation) or "",
      ("%.2f"):format(row.validation),
    }
  end
  page:table(lines, { "name", "number", "number", "plain", "number", "number", "number" })
  if any_chosen then
    page:paragraph("* The cell of its grid with the best mean validation score.", "note")
  end
  for _, note in ipairs(rows[1].notes) do
    page:paragraph("Note: " .. note .. ".", "note")
  end
end

---@param page hm.Page
---@return string[] findings
local function add_group(page, rows)
  local sentences, unchecked = {}, false
  page:heading(("%s: %s"):format(group_title(rows), rows[1].metric))
  add_table(page, rows)
  for _, row in ipairs(rows) do
    local supervised = comparison.supervised_for(row, rows)
    unchecked = unchecked or not supervised
    for _, sentence in ipairs(comparison.findings(row, supervised)) do
      sentences[#sentences + 1] = sentence
      page:paragraph(sentence, "finding")
    end
  end
  if #sentences == 0 then
    page:paragraph("Nothing was found wrong in any run.", "sound")
  end
  if unchecked then
    page:paragraph(
      "Results were not checked against the supervised one; add supervised to the methods for that.",
      "note"
    )
  end
  local shown = { charts.gains(rows) }
  for i, field in ipairs({ "validation", "coverage", "precision" }) do
    shown[i + 1] = charts.mean_curves(rows, field)
  end
  page:figures({ charts = shown })
  return sentences
end

---@param page hm.Page
local function add_first_runs(page, groups, total)
  page:heading("The first seed of each row")
  local count = 0
  for _, rows in ipairs(groups) do
    for i = 1, math.min(#rows, MOST_OPENED - count) do
      count = count + 1
      local summary = (#groups > 1 and group_title(rows) .. ": " or "") .. rows[i].name
      page:fold(summary, ("row-%d-"):format(count), function()
        page:paragraph("From " .. rows[i].runs[1] .. ".", "note")
        run_page.add_evidence(page, rows[i].records[1], { without_map = total > MOST_MAPS })
      end)
    end
  end
  local limits = total > MOST_OPENED
      and ("Only the first %d rows are here, without t-SNE. "):format(MOST_OPENED)
    or total > MOST_MAPS and ("With more than %d rows, t-SNE is left out. "):format(MOST_MAPS)
  page:paragraph((limits or "") .. "A report on a run's own folder gives its whole page.", "note")
end

---@param given table
---@return table<string, any>
local function flat_options(given)
  local flat = options.merge(given, type(given.set) == "table" and given.set or nil)
  flat.set = nil
  for key, value in pairs(flat) do
    local items = {}
    for i, item in ipairs(type(value) == "table" and value or { value }) do
      items[i] = tostring(item)
    end
    flat[key] = table.concat(items, ", ")
  end
  return flat
end

---@param folder string
---@param described table comparison.json
---@return hm.Page
---@return string[] findings
function comparison_page.build(folder, described)
  local result, sentences = described.result, {}
  if not result then
    errors.raise("%s/comparison.json: the comparison is unfinished; run it again to finish it", folder)
  end
  local groups = comparison.read_groups(folder, result)
  local page = Page.new(
    #groups == 1 and "Comparison on " .. group_title(groups[1])
      or ("Comparison in %d settings"):format(#groups)
  )
  page:paragraph(
    (
      "%s, each on the same %s. A gain is the paired difference from the first row of its table; "
      .. "it is noise if its 95%% interval holds 0."
    ):format(text.count(#result.rows, "row"), text.count(result.seeds, "seed"))
  )
  page:figures({ heading = "Overall", charts = { charts.ranks(result.ranks or {}) } })
  for _, rows in ipairs(groups) do
    local place = #groups > 1 and group_title(rows) .. ": " or ""
    page.prefix = place
    for _, sentence in ipairs(add_group(page, rows)) do
      sentences[#sentences + 1] = place .. sentence
    end
  end
  add_first_runs(page, groups, #result.rows)
  page:heading("Options")
  page:options(flat_options(described.given))
  return page, sentences
end

return comparison_page
