-- What went wrong in a run, in a sentence each. docs/reports.md states the conditions.
local interval = require("halfmoon.util.interval")
local text = require("halfmoon.report.text")

---@class hm.Finding
---@field kind "collapse"|"nothing passes"|"everything passes"|"below supervised"
---@field sentence string

local findings = {}

local LATE, EARLY = 0.25, 0.5 -- shares of the run
local NOTHING, EVERYTHING, CLEAN = 1, 99, 90 -- percent
local DOMINANT_EXCESS, STARVED_RATIO, STARVED_MASS = 40, 0.1, 20
local LEFT_FOR_OTHERS, OTHERS_MASS = 0.5, 10 -- when one class alone is left
local LEAST_TEST_ROWS, NAMES_LISTED = 30, 4

---Names the class whose percentage is far above what it should be, if there is one.
---@return string?
local function dominance(shares, expected, classes, what)
  for class, share in ipairs(shares) do
    if share - expected[class] >= DOMINANT_EXCESS then
      local sentence = "Class collapse: %.0f%% of %s are %s, which is %.0f%% of the data."
      return sentence:format(share, what, text.quote(classes[class]), expected[class])
    end
  end
end

---Names the classes that have all but vanished, if they are a large part of the data.
---@return string?
local function starvation(shares, expected, classes, what)
  local listed, count, due, given = {}, 0, 0, 0
  for class, share in ipairs(shares) do
    if share < STARVED_RATIO * expected[class] then
      count, due, given = count + 1, due + expected[class], given + share
      listed[#listed + 1] = count <= NAMES_LISTED and text.quote(classes[class]) or nil
    end
  end
  local who = table.concat(listed, ", ")
    .. (count > #listed and (" and %d more"):format(count - #listed) or "")
  local sentence = "Class collapse: %s, with %.0f%% of the data, %s %.1f%% of %s."
  local one_left = count == #classes - 1 and given < LEFT_FOR_OTHERS
  return due >= (one_left and OTHERS_MASS or STARVED_MASS)
      and sentence:format(who, due, count == 1 and "gets" or "get", given, what)
    or nil
end

---Each class's percentage of the weight that the rule gave, over some evaluations.
---@param entries table[]
---@param count integer of classes
---@return number[]
function findings.kept_shares(entries, count)
  local kept, total = {}, 0
  for class = 1, count do
    kept[class] = 0
    for _, entry in ipairs(entries) do
      local own = (entry.classes or {})[class] or { share = 0 }
      kept[class] = kept[class] + own.share * (own.coverage or 0)
    end
    total = total + kept[class]
  end
  for class = 1, count do
    kept[class] = 100 * kept[class] / total
  end
  return kept
end

---The evaluations in the last part of the run, with their mean coverage and precision.
---@param history table[]
---@return { entries: table[], coverage: number, precision: number?, least: number }?
function findings.late(history)
  local entries, coverages, precisions, least = {}, {}, {}, math.huge
  for _, entry in ipairs(history) do
    least = math.min(least, entry.coverage or least)
    if entry.coverage and entry.step > (1 - LATE) * history[#history].step then
      entries[#entries + 1], coverages[#coverages + 1], precisions[#precisions + 1] =
        entry, entry.coverage, entry.precision
    end
  end
  local precision = precisions[1] and interval.of(precisions)
  return entries[1]
    and { entries = entries, coverage = interval.of(coverages), precision = precision, least = least }
end

---@param record hm.ReportRecord
---@return string?
local function collapse(record, late)
  local found = record.evidence --[[@as hm.Evidence]]
  local classes, sentence = found.classes, nil
  if late and late.coverage >= NOTHING then
    local shares, what =
      findings.kept_shares(late.entries, #classes), "the pseudo-labels kept late in the run"
    sentence = dominance(shares, found.expected, classes, what)
      or starvation(shares, found.expected, classes, what)
  end
  local function shares_of(labels)
    return (labels:bincount(#classes) * 100 / #labels):tolist()
  end
  if not sentence and #found.test_truth >= LEAST_TEST_ROWS then
    return dominance(
      shares_of(found.test_label),
      shares_of(found.test_truth),
      classes,
      "the test predictions"
    )
  end
  return sentence
end

---Whether a run has gone far enough to be judged: at first, no pseudo-label is confident.
---@param record hm.ReportRecord
---@return boolean
function findings.can_judge(record)
  return record.evidence ~= nil and record.result.steps >= EARLY * record.evidence.schedule
end

---@param record hm.ReportRecord
---@return hm.Finding[]
function findings.of_run(record)
  local found, late = {}, findings.late(record.history)
  local function add(kind, sentence, ...)
    found[#found + 1] = { kind = kind, sentence = sentence:format(...) }
  end
  if not findings.can_judge(record) then
    return found
  end
  local collapsed = collapse(record, late)
  if collapsed then
    add("collapse", "%s", collapsed)
  end
  if late and late.coverage < NOTHING then
    add(
      "nothing passes",
      "Nothing passes the threshold: the rule kept %.2f%% of the pseudo-labels late in the run.",
      late.coverage
    )
  elseif late and late.least >= EVERYTHING then
    add(
      "everything passes",
      "Everything passes the threshold: the rule kept at least %d%% of the pseudo-labels from start to end.",
      EVERYTHING
    )
  elseif late and late.coverage >= EVERYTHING and (late.precision or CLEAN) < CLEAN then
    add(
      "everything passes",
      "Everything passes the threshold: the rule kept %.1f%% of the pseudo-labels late in the run, "
        .. "though %.0f%% of them were wrong.",
      late.coverage,
      100 - late.precision
    )
  end
  return found
end

---@param metric string
---@param scores number[] a seed each
---@param supervised number[] on the same seeds
---@return hm.Finding?
function findings.against_supervised(metric, scores, supervised)
  local gains = {}
  for i, score in ipairs(scores) do
    gains[i] = score - supervised[i]
  end
  local gain, _, margin = interval.of(gains)
  if gain > -0.005 then -- what prints as 0.00 is a tie
    return nil
  end
  local doubt = not margin and "One seed cannot tell this from noise; a comparison over several can."
    or ("Over %d seeds the 95%% interval of the difference is %+.2f to %+.2f, %s."):format(
      #gains,
      gain - margin,
      gain + margin,
      gain + margin < 0 and "so it is not noise" or "so it may be noise"
    )
  local sentence = "Below supervised: test %s is %.2f, against %.2f without the unlabelled data. %s"
  return {
    kind = "below supervised",
    sentence = sentence:format(metric, interval.of(scores), (interval.of(supervised)), doubt),
  }
end

return findings
