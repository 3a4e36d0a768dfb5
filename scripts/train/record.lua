-- The record of a run's predictions, which `replay` reads. In its folder, task.safetensors holds the
-- pool's true labels and, as JSON, { format, facts, train, seed }. N.safetensors holds the S steps that
-- follow step N: `step` [S], `index` [S, B], `logits` [S, B, K], and the labelled batch's
-- `labelled_logits` [S, L, K] and `labelled_label` [S, L].
-- A part is written just before each checkpoint, so a resumed run replaces the only one that can be ahead.
local archive = require("halfmoon.engine.archive")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local joining = require("halfmoon.engine.tensor.shape")
local json = require("halfmoon.engine.json")
local options = require("halfmoon.util.options")

local FORMAT, SMALL_BYTES, PART_BYTES, PART_STEPS = 1, 2 ^ 28, 2 ^ 25, 2048
local FIELDS = { "index", "logits", "labelled_logits", "labelled_label" }

local record = {}

---@class hm.Recorder
---@field folder string
---@field written integer the last step on disk
---@field latest integer the last step added
---@field entries table[]
---@field bytes number
local Recorder = {}
Recorder.__index = Recorder

---@param u hm.Unlabelled
---@return table
function Recorder.entry(u)
  local labelled = u.labelled
  return {
    step = u.step,
    index = u.index,
    logits = u.logits,
    labelled_logits = labelled.logits,
    labelled_label = labelled.label,
  }
end

---A step that is repeated after an error is kept once.
---@param entry table
function Recorder:add(entry)
  if entry.step > self.latest then
    self.entries[#self.entries + 1], self.latest = entry, entry.step
    self.bytes = self.bytes + 4 * (entry.logits:numel() + entry.labelled_logits:numel())
  end
end

---@return boolean
function Recorder:is_full()
  return self.bytes >= PART_BYTES or #self.entries >= PART_STEPS
end

function Recorder:flush()
  local function column(name)
    local values = {}
    for i, entry in ipairs(self.entries) do
      values[i] = entry[name]
    end
    return values
  end
  if #self.entries > 0 then
    local tensors = { step = constructors.tensor(column("step"), "i32") }
    for _, name in ipairs(FIELDS) do
      tensors[name] = joining.stack(column(name))
    end
    archive.save(("%s/%d.safetensors"):format(self.folder, self.written), tensors)
    self.entries, self.bytes, self.written = {}, 0, self.latest
  end
end

---Whether the whole record is small enough to be kept without being asked for.
---@param run hm.Run
---@return boolean
function record.is_small(run)
  local train = run.config.train
  local rows = math.min(train.batch, run.data.labelled)
    + math.min(train.unlabelled_batch, run.data.unlabelled)
  return run.steps * rows * 4 * (run.facts.classes + 1) <= SMALL_BYTES
end

---Each part in turn, with its path.
---@param folder string
---@return fun(): table<string, hm.Tensor>?, string
function record.parts(folder)
  local after = 0
  return function()
    local path = ("%s/%d.safetensors"):format(folder, after)
    local part = host.inspect(path) and archive.load(path)
    if not part then
      return nil, path
    end
    for _, name in ipairs({ "step", unpack(FIELDS) }) do
      if not (part[name] and part[name]:dim() > 0 and #part[name] == #part.step and #part.step > 0) then
        errors.raise("%s: not a part of a record: '%s' is missing or has the wrong shape", path, name)
      end
    end
    if not (part.step[-1]:item() > after) then
      errors.raise("%s: its steps do not follow step %d", path, after)
    end
    after = part.step[-1]:item()
    return part, path
  end
end

---Starts recording, or goes on after the parts that the run's state has passed.
---@param run hm.Run
---@param folder string
---@return hm.Recorder
function record.start(run, folder)
  local about = { format = FORMAT, facts = run.facts, seed = run.config.seed }
  about.train =
    options.merge(run.config.train, { ema_horizon = math.min(run.config.train.ema_horizon, 1e300) })
  files.make_folder(folder)
  archive.save(folder .. "/task.safetensors", { truth = run.monitor.truth }, json.encode(about))
  local written = 0
  for part, path in record.parts(folder) do
    if part.step[-1]:item() > run.state.step then
      files.remove(path)
    else
      written = part.step[-1]:item()
    end
  end
  return setmetatable(
    { folder = folder, written = written, latest = written, entries = {}, bytes = 0 },
    Recorder
  )
end

---@param folder string
---@return { facts: hm.Facts, train: table, seed: integer } about
---@return hm.Tensor truth
function record.task(folder)
  local path = folder .. "/task.safetensors"
  local tensors, note = archive.load(path)
  local readable, about = pcall(json.decode, note or "")
  about = readable and type(about) == "table" and about or {}
  if about.format and about.format ~= FORMAT then
    errors.raise("%s: record format %s needs a newer halfmoon", path, about.format)
  elseif not (tensors.truth and type(about.facts) == "table" and type(about.train) == "table") then
    errors.raise("%s: not the start of a record", path)
  end
  return about, tensors.truth
end

return record
