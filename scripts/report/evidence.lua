-- What a run's page needs beyond result.json, so that a report needs neither the data nor any code.
-- One safetensors file; its note is JSON with the format and the fields that are not tensors.
local archive = require("halfmoon.engine.archive")
local check_form = require("halfmoon.report.schema")
local constructors = require("halfmoon.engine.constructors")
local curves = require("halfmoon.report.curves")
local errors = require("halfmoon.engine.errors")
local evaluate = require("halfmoon.train.evaluate")
local joining = require("halfmoon.engine.tensor.shape")
local json = require("halfmoon.engine.json")
local list_mistakes = require("halfmoon.report.mistakes")
local random = require("halfmoon.engine.random")
local settings = require("halfmoon.engine.settings")

local evidence = {}
local FORMAT = 1
local TEST_ROWS, MAP_ROWS, MAP_LABELLED, MISTAKES = 10000, 700, 100, 25

---@class hm.Evidence
---@field classes string[]
---@field expected number[] each class's percentage of the pool, or failing that of the labelled rows
---@field schedule integer the steps of the whole run
---@field data string the data's digest
---@field logs string[] every name logged; JSON loses one that is only ever NaN
---@field test_rows integer in all
---@field labelled integer the first rows of `features` that are labelled ones
---@field mistakes hm.Mistake[]
---@field mistakes_summary string
---@field samples hm.IndicatorSample[] by rising step
---@field thumbnails? hm.Tensor u8 [mistakes, H, W, C], for images
---@field test_truth hm.Tensor [n], of at most TEST_ROWS rows
---@field test_label hm.Tensor [n], the model's
---@field features hm.Tensor [m, width], of at most MAP_ROWS training rows
---@field truth hm.Tensor [m], as the monitor has it
---@field label hm.Tensor [m], the model's

---At most `most` of 1..count, in a random order if they are not all.
---@return hm.Tensor
local function some_of(count, most)
  return count <= most and constructors.arange(count) or random.shuffled(count, most, 0)
end

---@param run hm.Run
---@param model hm.Network
---@return table<string, hm.Tensor> tensors
---@return table note
local function gather(run, model)
  local data, monitor = run.data, run.monitor
  local test, labelled =
    some_of(#data.test.labels, TEST_ROWS),
    some_of(data.labelled, data.unlabelled > 0 and MAP_LABELLED or MAP_ROWS)
  local pool = some_of(data.unlabelled, MAP_ROWS - #labelled)
  local mapped =
    evaluate.outputs(model, data.training:select(joining.cat({ labelled, pool + data.labelled })), true)
  local tensors = {
    test_truth = data.test.labels[test],
    test_label = evaluate.outputs(model, data.test.rows:select(test)).logits:argmax(2),
    features = mapped.features:bfloat16(),
    truth = joining.cat({ data.labels[labelled], monitor.truth[pool] }),
    label = mapped.logits:argmax(2),
  }
  local mistakes, counts = list_mistakes(run, MISTAKES), monitor.truth:bincount(#data.classes + 1)
  if run.source.thumbnails and mistakes[1] then
    local rows = {}
    for i, mistake in ipairs(mistakes) do
      rows[i] = mistake.row
    end
    tensors.thumbnails = run.source.thumbnails(constructors.tensor(rows, "i32"))
  end
  counts = counts:narrow(1, 1, #data.classes)
  counts = 2 * counts:sum():item() > data.unlabelled and counts or data.labels:bincount(#data.classes)
  local note = {
    format = FORMAT,
    classes = data.classes,
    expected = (counts * 100 / counts:sum()):tolist(),
    schedule = run.steps,
    data = run.source.digest,
    logs = curves.keys(run.state.history, "logs"),
    test_rows = #data.test.labels,
    labelled = #labelled,
    mistakes = mistakes,
    mistakes_summary = mistakes.summary, ---@diagnostic disable-line: undefined-field
    samples = {},
  }
  for i, sample in ipairs(monitor:samples()) do
    note.samples[i] = { step = sample.step, is_confidence = sample.is_confidence }
    tensors["value." .. i], tensors["outcome." .. i] = sample.value, sample.outcome
  end
  return tensors, note
end

---@param run hm.Run
---@param model hm.Network the one chosen on validation
---@param path string
function evidence.save(run, model, path)
  local tensors, note =
    settings.with(run.config.hardware, random.with, run.config.seed, "evidence", 0, gather, run, model)
  archive.save(path, tensors, json.encode(note))
end

local NOTE = {
  classes = { "string" },
  expected = { "number" },
  schedule = "number",
  data = "string",
  logs = { "string" },
  test_rows = "number",
  labelled = "number",
  mistakes = {
    {
      row = "number",
      label = "string",
      truth = "string",
      ["score?"] = "number",
      weight = "number",
      sample = "string",
    },
  },
  mistakes_summary = "string",
  samples = { { step = "number", is_confidence = "boolean" } },
}

---Moves the tensors into `found`, if they have the shapes and ranges that `gather` gives them.
---@param path string
---@param found any
---@param tensors table<string, hm.Tensor>
local function attach(path, found, tensors)
  local function take(name, dims, like, low, high)
    local tensor = tensors[name]
    local fits = tensor and tensor:dim() == dims and tensor:numel() > 0 and #tensor == #(like or tensor)
    if not fits or (low and not tensor:equal(tensor:int():clamp(low, high))) then
      errors.raise("%s is damaged: the tensor '%s' is missing or does not fit the rest", path, name)
    end
    return tensor
  end
  local classes = #found.classes
  if #found.expected ~= classes then
    errors.raise("%s is damaged: 'expected' does not fit 'classes'", path)
  end
  found.test_truth = take("test_truth", 1, nil, 1, classes)
  found.test_label = take("test_label", 1, found.test_truth, 1, classes)
  found.features = take("features", 2)
  if #found.features < 2 or #found.features > MAP_ROWS then
    errors.raise("%s is damaged: 'features' has %d rows", path, #found.features)
  end
  found.truth = take("truth", 1, found.features, 0, classes + 1)
  found.label = take("label", 1, found.features, 1, classes)
  local thumbnails = tensors.thumbnails and take("thumbnails", 4, found.mistakes)
  if thumbnails and (thumbnails.dtype ~= "u8" or thumbnails:size(4) ~= 1 and thumbnails:size(4) ~= 3) then
    errors.raise("%s is damaged: 'thumbnails' does not hold pixels", path)
  end
  found.thumbnails = thumbnails
  for i, sample in ipairs(found.samples) do
    sample.value = take("value." .. i, 1):float()
    sample.outcome = take("outcome." .. i, 1, sample.value)
  end
end

---@param path string
---@return hm.Evidence
function evidence.load(path)
  local tensors, note = archive.load(path)
  local readable, found = pcall(json.decode, note or "")
  if not (readable and type(found) == "table" and type(found.format) == "number") then
    errors.raise("%s: not the evidence of a halfmoon run", path)
  elseif found.format ~= FORMAT then
    errors.raise("%s: format %s needs a newer halfmoon", path, found.format)
  end
  check_form(found, NOTE, path)
  attach(path, found, tensors)
  return found
end

return evidence
