-- The page of one run.
local baseline = require("halfmoon.report.baseline")
local findings = require("halfmoon.report.findings")
local Images = require("halfmoon.engine.image")
local names = require("halfmoon.engine.names")
local Page = require("halfmoon.report.page")
local read_record = require("halfmoon.report.record")
local run_charts = require("halfmoon.report.run_charts")
local text = require("halfmoon.report.text")

local run_page = {}
local LONGEST_NAME, LONGEST_SAMPLE = 60, 400

---@param page hm.Page
---@param found hm.Evidence
local function add_thumbnails(page, found)
  local items = {}
  for i, m in ipairs(found.mistakes) do
    items[i] = {
      png = Images.png(found.thumbnails[i]),
      title = ("%s, not %s"):format(text.shorten(m.truth, LONGEST_NAME), text.shorten(m.label, LONGEST_NAME)),
      ("score %.4f, weight %.2f"):format(m.score or (0 / 0), m.weight),
      ("row %d, %s"):format(m.row, text.shorten(m.sample, LONGEST_SAMPLE)),
    }
  end
  page:paragraph(found.mistakes_summary .. " Under each image are its true class and then its pseudo-label.")
  page:thumbnails(items)
end

---@param page hm.Page
---@param found hm.Evidence
local function add_mistakes(page, found)
  page:heading("The most confident wrong pseudo-labels")
  if found.thumbnails then
    return add_thumbnails(page, found)
  end
  page:paragraph(
    found.mistakes_summary .. (found.mistakes[1] and " Rows count from 1, after any header." or "")
  )
  local rows = { { "row", "label", "truth", "score", "weight" } }
  for i, m in ipairs(found.mistakes) do
    rows[i + 1] = {
      ("%d"):format(m.row),
      text.shorten(m.label, LONGEST_NAME),
      text.shorten(m.truth, LONGEST_NAME),
      ("%.4f"):format(m.score or (0 / 0)),
      ("%.2f"):format(m.weight),
      detail = text.shorten(m.sample, LONGEST_SAMPLE),
    }
  end
  if #rows > 1 then
    page:table(rows, { "plain", "name", "name", "number", "number" })
  end
end

---A run's figures and wrong pseudo-labels.
---@param page hm.Page
---@param record hm.ReportRecord
---@param given { supervised: table?, without_map: boolean? }
function run_page.add_evidence(page, record, given)
  for _, section in ipairs(run_charts(record, given)) do
    page:figures(section)
  end
  if record.evidence and #record.evidence.samples > 0 then
    add_mistakes(page, record.evidence)
  end
end

---@param result table
---@param supervised? table
---@return hm.Page
local function summary(result, supervised)
  local rule = result.rule and result.rule ~= result.method and " with rule " .. result.rule or ""
  local page = Page.new(("%s%s on %s"):format(result.method, rule, result.dataset:match("[^/]*$")))
  local setting = "Model %s, %d labelled and %d unlabelled rows, seed %d, %s in %.1f seconds."
  page:paragraph(
    setting:format(
      result.model,
      result.labels,
      result.unlabelled,
      result.seed,
      text.count(result.steps, "step"),
      result.seconds
    )
  )
  local facts = {}
  for _, fact in ipairs({
    { "test " .. result.metric, "%.2f", result.test },
    { "supervised", "%.2f", supervised and supervised.test },
    { ("validation, step %d"):format(result.best_step), "%.2f", result.validation },
    { "pseudo-labels kept", "%.1f%%", result.coverage },
    { "right, of those kept", "%.1f%%", result.precision },
  }) do
    facts[#facts + 1] = fact[3] and { fact[1], fact[2]:format(fact[3]) } or nil
  end
  page:facts(facts)
  for _, note in ipairs(result.notes) do
    page:paragraph("Note: " .. note .. ".", "note")
  end
  for _, change in ipairs(result.changes or {}) do
    local items = {}
    for i, key in ipairs(names.sorted(change.set)) do
      items[i] = key .. "=" .. change.set[key]
    end
    local what = items[1] and "it was given " .. table.concat(items, ", ") or "its code was reloaded"
    page:paragraph(("After step %d %s."):format(change.step, what), "note")
  end
  return page
end

---@param page hm.Page
---@param record hm.ReportRecord
---@return string[] sentences
local function add_findings(page, record, supervised, why_not)
  local found, sentences, result = findings.of_run(record), {}, record.result or {}
  found[#found + 1] = supervised
      and result.test
      and findings.against_supervised(result.metric, { result.test }, { supervised.test })
    or nil
  page:heading("Findings")
  for i, finding in ipairs(found) do
    sentences[i] = finding.sentence
    page:paragraph(finding.sentence, "finding")
  end
  if not record.evidence then
    page:paragraph(
      "This run is still going or was cut off, so only its curves are here and nothing was checked. "
        .. "Resume it for the whole page.",
      "finding"
    )
  elseif not record.finished then
    local paused = "This run is paused at step %d of %d%s. Resume it for the whole page."
    page:paragraph(
      paused:format(
        result.steps,
        record.evidence.schedule,
        findings.can_judge(record) and "" or ", too early for any check"
      ),
      "finding"
    )
  end
  if #found == 0 and findings.can_judge(record) then
    local checks = { "no class collapse" }
    checks[#checks + 1] = findings.late(record.history) and "no threshold that passes nothing or everything"
      or nil
    checks[#checks + 1] = supervised and "no result below the supervised one" or nil
    page:paragraph(("The checks found %s."):format(table.concat(checks, ", ")), "sound")
  end
  if why_not then
    page:paragraph(
      ("The result was not checked against the supervised one, because %s."):format(why_not),
      "note"
    )
  end
  return sentences
end

---@param folder string
---@param described table run.json
---@param given table hm.report's options
---@return hm.Page
---@return string[] findings
function run_page.build(folder, described, given)
  local record = read_record(folder)
  local supervised, why_not = baseline(folder, described, record, given)
  local page = record.result and summary(record.result, supervised)
    or Page.new("An unfinished run on " .. tostring(described.given.dataset):match("[^/]*$"))
  local sentences = add_findings(page, record, supervised, why_not)
  run_page.add_evidence(page, record, { supervised = supervised })
  page:heading("Options")
  page:options(record.result and record.result.options or described.options)
  return page, sentences
end

return run_page
