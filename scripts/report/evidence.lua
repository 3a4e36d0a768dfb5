-- What a run's page needs beyond result.json, so that a report needs neither the data nor any code.
-- One safetensors file; its note is JSON with the format and the fields that are not tensors.
local archive = require("halfmoon.engine.archive")
local constructors = require("halfmoon.engine.constructors")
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
---@field prior number[] each class's share of the labelled rows
---@field test_rows integer in all
---@field labelled integer the first rows of `features` that are labelled ones
---@field mistakes hm.Mistake[]
---@field mistakes_summary string
---@field samples hm.IndicatorSample[] by rising step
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
  local mistakes = list_mistakes(run, MISTAKES)
  local note = {
    format = FORMAT,
    classes = data.classes,
    prior = run.facts.prior,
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
  return found, tensors
end

return evidence
