-- A run's data: choosing a set, reading it, and splitting it under a seed.
local definition = require("halfmoon.train.definition")
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")
local locate = require("halfmoon.data.locate")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local random = require("halfmoon.engine.random")
local split = require("halfmoon.data.split")

---Some samples in a modality's own form. Methods pass them to the model and never look inside.
---@class hm.Rows
---@field count fun(self: hm.Rows): integer
---@field narrow fun(self: hm.Rows, first: integer, count: integer): hm.Rows
---@field select fun(self: hm.Rows, index: hm.Tensor): hm.Rows
---@field join fun(list: hm.Rows[]): hm.Rows

---A set as read from its files.
---@class hm.Source
---@field name string
---@field labels hm.Tensor [N], 0 where the file has none
---@field classes string[]
---@field metric "auroc"|"accuracy"
---@field notes string[] to show with every score
---@field remarks string[] to show once
---@field digest string
---@field encode fun(training: hm.Tensor, options: table): hm.Rows, table

---@class hm.Modality
---@field model string the default one
---@field options table<string, any>
---@field limits table<string, hm.Limit>
---@field read fun(choice: hm.DataChoice, paths: string[]): hm.Source
---@field views fun(options: table): table<string, fun(rows: hm.Rows, index: hm.Tensor): hm.Rows>

---@class hm.DataChoice
---@field name string
---@field descriptor table empty for a user's own file
---@field path? string
---@field folder? string
---@field label? string|integer
---@field encoding? string
---@field modality hm.Modality
---@field options table<string, any>

---@class hm.HeldOut
---@field rows hm.Rows
---@field labels hm.Tensor

---@class hm.Data
---@field classes string[]
---@field input table what a model's `build` is told
---@field training hm.Rows the labelled rows, then the pool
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

local SPLIT = {
  options = { validation = 0.1, test = 0.1 },
  limits = { validation = { 0.001, 0.45 }, test = { 0.001, 0.45 } },
}

---@param given hm.RunOptions
---@param overrides hm.Overrides
---@return hm.DataChoice
function data.choose(given, overrides)
  if type(given.dataset) ~= "string" then
    errors.wrong_call(
      "a run needs a dataset: the path of a table, or one of %s",
      table.concat(definition.list("dataset"), ", ")
    )
  end
  local modality = require("halfmoon.data.table")
  local choice = {
    name = given.dataset,
    descriptor = {},
    modality = modality,
    label = given.label,
    encoding = given.encoding,
  }
  choice.options = options.merge(overrides:take("data.", SPLIT), overrides:take("data.", modality))
  choice.folder = given.data or os.getenv("HALFMOON_DATA")
  -- A path is only ever data, so a file that ends in .lua is read as a table too.
  local bundled = host.inspect(("%sdatasets/%s.lua"):format(host.library, given.dataset))
  if given.dataset:find("[/.]") or (host.inspect(given.dataset) and not bundled) then
    choice.path = given.dataset
  else
    choice.descriptor = definition.find("dataset", given.dataset)
  end
  return choice
end

---@param choice hm.DataChoice
---@param quiet boolean
---@return hm.Source
function data.read(choice, quiet)
  local source = choice.modality.read(choice, choice.path and { choice.path } or locate(choice))
  for _, remark in ipairs(quiet and {} or source.remarks) do
    io.stderr:write(remark, "\n")
  end
  return source
end

---@param source hm.Source
---@param config hm.Config
---@return hm.Data
---@return hm.Tensor hidden_labels of the pool
function data.prepare(source, config)
  local chosen = config.data.options
  local parts = random.with(config.seed, "split", 0, split, source, config.labels, chosen)
  local rows, input = source.encode(parts.training, chosen)
  local function held_out(index)
    return { rows = rows:select(index), labels = source.labels[index] }
  end
  local prepared = {
    classes = source.classes,
    input = input,
    parts = parts,
    training = rows:select(parts.training),
    labelled = #parts.labelled,
    unlabelled = #parts.unlabelled,
    labels = source.labels[parts.labelled],
    views = config.data.modality.views(chosen),
    validation = held_out(parts.validation),
    test = held_out(parts.test),
  }
  return setmetatable(prepared, Data), source.labels[parts.unlabelled]
end

return data
