-- A run's data: choosing a set, reading it, and splitting it under a seed.
local definition = require("halfmoon.train.definition")
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")
local joining = require("halfmoon.engine.tensor.shape")
local locate = require("halfmoon.data.locate")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local random = require("halfmoon.engine.random")
local pool = require("halfmoon.data.pool")
local settings = require("halfmoon.engine.settings")
local split = require("halfmoon.data.split")
local split_file = require("halfmoon.data.split_file")
local views = require("halfmoon.data.views")

---Some samples in a modality's own form. Methods pass them to the model and never look inside.
---@class hm.Rows
---@field count fun(self: hm.Rows): integer
---@field narrow fun(self: hm.Rows, first: integer, count: integer): hm.Rows
---@field select fun(self: hm.Rows, index: hm.Tensor): hm.Rows
---@field resident? fun(self: hm.Rows, device: hm.Device): hm.Rows, hm.Device? with where its indices belong
---@field uploaded? fun(self: hm.Rows, device: hm.Device): hm.Rows a batch that was made on the host
---@field join fun(list: hm.Rows[]): hm.Rows
---@field at_once? integer how many to evaluate in one pass
---@field prefetch? fun(self: hm.Rows, index: hm.Tensor) rows that lie on disk start reading these

---A set as read from its files.
---@class hm.Source
---@field name string
---@field labels hm.Tensor [N], 0 where the file has none
---@field classes string[]
---@field metric "auroc"|"accuracy"
---@field notes string[] to show with every score
---@field remarks string[] to show once
---@field digest string
---@field test_rows? hm.Tensor the published test part, if there is one
---@field describe fun(rows: hm.Tensor): string[] each sample as a line of text
---@field thumbnails? fun(rows: hm.Tensor): hm.Tensor each as a small picture, u8 [B, H, W, C]
---@field encode fun(training: hm.Tensor, options: table, wants: table?): hm.Rows, table

---@class hm.Modality
---@field model string the default one
---@field epoch? integer steps in an epoch; by default a pass over the labelled rows
---@field defaults? table<string, any> options of the trainer, methods or rules that suit it better
---@field options table<string, any>
---@field limits table<string, hm.Limit>
---@field read fun(choice: hm.DataChoice, paths: string[]): hm.Source
---@field views fun(options: table): table<string, fun(rows: hm.Rows, index: hm.Tensor): hm.Rows>

---@class hm.DataChoice
---@field name string
---@field descriptor table empty for a user's own file
---@field path? string
---@field folder? string
---@field home? string the folder of a user's descriptor
---@field views table<string, hm.Part> the user's
---@field label? string|integer
---@field encoding? string
---@field modality hm.Modality
---@field wants? table what a pretrained model asks of its input
---@field encode? fun(source: hm.Source, config: hm.Config, parts: table, hardware: table): hm.Encoded
---@field epoch? integer with `encode`, replaces the modality's where the model is frozen
---@field kind string the modality's name
---@field options table<string, any>

---@class hm.Encoded
---@field input table
---@field views table<string, function>
---@field training hm.Rows
---@field validation hm.Rows
---@field test hm.Rows

---@class hm.HeldOut
---@field rows hm.Rows
---@field labels hm.Tensor

---@class hm.Data
---@field classes string[]
---@field metric "auroc"|"accuracy"
---@field input table what a model's `build` is told
---@field training hm.Rows the labelled rows, then the pool
---@field index_device hm.Device where indices into `training` are used
---@field labelled integer
---@field unlabelled integer
---@field labels hm.Tensor of the labelled rows
---@field parts table<string, hm.Tensor> the source's row numbers in each part of the split
---@field views table<string, function>
---@field validation hm.HeldOut
---@field test hm.HeldOut
local Data = {}
Data.__index = Data

---A view of the training rows at `index`, drawn from the current random stream.
---@param name string
---@param index hm.Tensor
---@return hm.Rows
function Data:view(name, index)
  return names.pick("view", self.views, name)(self.training, index)
end

local data = {}

---The options that decide which rows a run has.
data.SPLIT = {
  options = {
    validation = 0.1,
    test = 0.1,
    split = "", -- a file that gives every part
    sample = 0, -- rows to use beside a published test part, the same under every seed; 0 for all
    imbalance = 1, -- of the pool: the last class keeps 1 / imbalance of its rows
    labelled_imbalance = 1,
    out_of_class = 0, -- this many of the last classes are only in the pool
    out_of_class_share = 0, -- of the pool; 0 leaves it as it comes
  },
  limits = {
    validation = { 0.001, 0.45 },
    test = { 0.001, 0.45 },
    sample = { 0, whole = true },
    imbalance = { 1e-6, 1e6 },
    labelled_imbalance = { 1e-6, 1e6 },
    out_of_class = { 0, whole = true },
    out_of_class_share = { 0, 0.99 },
  },
}

---@param dataset string
---@return boolean
function data.is_path(dataset)
  local bundled = host.inspect(("%sdatasets/%s.lua"):format(host.library, dataset))
  return dataset:find("[/.]") ~= nil or (host.inspect(dataset) ~= nil and not bundled)
end

local MODALITIES = {
  table = "halfmoon.data.table",
  image = "halfmoon.data.image",
  graph = "halfmoon.data.graph",
  text = "halfmoon.data.text",
  audio = "halfmoon.data.audio",
}

---The modality of a user's file or folder.
---@param path string
---@param encoding? string
---@return string
local function recognise(path, encoding)
  local listed = require("halfmoon.engine.bundle").names(path)
  for _, name in ipairs(listed or {}) do
    if name:lower():find("_graph_indicator%.txt$") then
      return "graph"
    end
  end
  if listed and require("halfmoon.data.audio_files").predominate(listed) then
    return "audio"
  end
  local text_files = require("halfmoon.data.text_files")
  if listed and text_files.parts(listed) or not listed and text_files.holds_text(path, encoding) then
    return "text"
  end
  return listed and "image" or "table"
end

---@param given hm.RunOptions
---@param overrides hm.Overrides
---@return hm.DataChoice
function data.choose(given, overrides)
  local dataset = given.dataset
  local choice = { name = dataset, descriptor = {} }
  if type(dataset) == "table" then
    choice.descriptor, choice.name = definition.find("dataset", dataset)
  elseif type(dataset) ~= "string" then
    local message = "a run needs a dataset: the path of a table or of a Lua file, or one of %s"
    errors.wrong_call(message, table.concat(definition.list("dataset"), ", "))
  elseif dataset:find("%.lua$") then
    choice.descriptor, choice.name = definition.find("dataset", dataset)
    choice.home = select(2, host.inspect(dataset)):match("^(.*)/")
  elseif data.is_path(dataset) then
    choice.path = dataset
  else
    choice.descriptor = definition.find("dataset", dataset)
  end
  local kind = choice.descriptor.modality or "table"
  if choice.path then
    kind = overrides:raw("data.modality")
      or overrides.given["data.text"] and "text"
      or recognise(choice.path, given.encoding)
  end
  local modality = require(names.pick("modality", MODALITIES, kind))
  choice.modality, choice.kind = modality, kind
  choice.label, choice.encoding = given.label, given.encoding
  choice.folder, choice.views = given.data or os.getenv("HALFMOON_DATA"), views.choose(overrides)
  choice.options = options.merge(
    overrides:take("data.", data.SPLIT),
    overrides:take("data.", modality),
    overrides:take("data.", choice.descriptor)
  )
  return choice
end

---@param choice hm.DataChoice
---@param quiet boolean
---@return hm.Source
function data.read(choice, quiet)
  if choice.descriptor.build then
    return settings.on_host(require("halfmoon.data.built"), choice)
  end
  local source =
    settings.on_host(choice.modality.read, choice, choice.path and { choice.path } or locate(choice))
  for _, remark in ipairs(quiet and {} or source.remarks) do
    io.stderr:write(remark, "\n")
  end
  return source
end

---A function that reads a run's data, unless it was the last that was read.
---@return fun(resolved: hm.Config): hm.Source
function data.reader()
  local last, source
  return function(resolved)
    local choice = resolved.data
    local wanted = { tostring(resolved.given.dataset) }
    for _, name in ipairs(names.sorted(choice.options)) do
      local value = choice.options[name]
      local matters = type(value) == "string" and name ~= "split" or choice.descriptor.build
      wanted[#wanted + 1] = matters and tostring(value) or nil
    end
    if last ~= table.concat(wanted, "\0") then
      source = data.read(choice, resolved.quiet)
      last = table.concat(wanted, "\0")
    end
    return source
  end
end

---@param source hm.Source
---@param config hm.Config
---@param parts table<string, hm.Tensor>
---@return hm.Encoded
local function encode(source, config, parts)
  local choice = config.data
  local rows, input = source.encode(parts.training, choice.options, choice.wants)
  return {
    input = input,
    views = views.with(choice.modality.views(choice.options), choice.views),
    training = rows:select(parts.training),
    validation = rows:select(parts.validation),
    test = rows:select(parts.test),
  }
end

---@param source hm.Source
---@param config hm.Config
---@param hardware table the run's
---@return hm.Data
---@return hm.Tensor hidden_labels
local function divide(source, config, hardware)
  local chosen = config.data.options
  local task, truth = pool.without_last_classes(source, chosen.out_of_class, config.data.kind == "table")
  local parts = chosen.split ~= "" and split_file.read(chosen.split, task, config.labels)
    or random.with(config.seed, "split", 0, split, task, config.labels, chosen)
  parts.unlabelled = pool.thin(parts.unlabelled, truth, #task.classes, chosen)
  parts.training = joining.cat({ parts.labelled, parts.unlabelled })
  local encoded = (config.data.encode or encode)(source, config, parts, hardware)
  local prepared = {
    classes = task.classes,
    metric = task.metric,
    input = encoded.input,
    parts = parts,
    training = encoded.training,
    labelled = #parts.labelled,
    unlabelled = #parts.unlabelled,
    labels = truth[parts.labelled],
    views = encoded.views,
    validation = { rows = encoded.validation, labels = truth[parts.validation] },
    test = { rows = encoded.test, labels = truth[parts.test] },
  }
  return setmetatable(prepared, Data), truth[parts.unlabelled]
end

---@param rows hm.Rows
---@param device hm.Device
---@return hm.Rows
---@return hm.Device of its indices
function data.resident(rows, device)
  if not rows.resident then
    return rows, "cpu"
  end
  local moved, index_device = rows:resident(device)
  return moved, index_device or device
end

---Splits and encodes on the host, so every device gets the same data, and moves what can move.
---@param source hm.Source
---@param config hm.Config
---@return hm.Data
---@return hm.Tensor hidden_labels of the pool; an out-of-class row has one more than the last class
function data.prepare(source, config)
  local device = settings.device_name()
  local prepared, hidden_labels = settings.on_host(divide, source, config, settings.describe())
  prepared.training, prepared.index_device = data.resident(prepared.training, device)
  prepared.labels = prepared.labels:to(device)
  for _, part in ipairs({ prepared.validation, prepared.test }) do
    part.rows, part.labels = data.resident(part.rows, device), part.labels:to(device)
  end
  return prepared, hidden_labels:to(device)
end

return data
