-- A published model as a run's model. Its config.json chooses one file of `architectures`.
local errors = require("halfmoon.engine.errors")
local Folder = require("halfmoon.pretrained.folder")
local frozen = require("halfmoon.pretrained.frozen")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local tuning = require("halfmoon.pretrained.tuning")
local Weights = require("halfmoon.pretrained.weights")

---@class hm.Architecture
---@field modality string
---@field config table<string, any> the settings of config.json that it reads, with their defaults
---@field supported? table<string, any[]> the only values of a setting that it can run
---@field prefix string of the tensors' names, where the file also has a task's head
---@field renamed? string[][] pairs of a pattern and its replacement, for older names
---@field dropped string[] patterns of the names that it has no use for
---@field options? table<string, any> set by `model.NAME`
---@field limits? table<string, hm.Limit>
---@field defaults? table<string, any> options of the trainer that suit its fine-tuning
---@field frozen_defaults? table<string, any> and those that suit its frozen features
---@field wants fun(config: table, folder: hm.ModelFolder): table what the data is told; its `options` are
---defaults for those of the data
---@field build fun(config: table, options: table, input: table): hm.Module
---@field load fun(model: hm.Module, weights: hm.Weights, config: table)
---@field layers fun(model: hm.Module): table[] modules, or lists of modules and tensors, from the input up

---@class hm.Pretrained: hm.Definition
---@field identity string its name from any working folder
---@field folder hm.ModelFolder
---@field architecture hm.Architecture
---@field config table<string, any>
---@field wants table

local pretrained = {}

---@param choice any what `--model` was given
---@return boolean
function pretrained.is_named_by(choice)
  if type(choice) ~= "string" or host.inspect(("%smodels/%s.lua"):format(host.library, choice)) then
    return false
  end
  return choice:find("^hf:") ~= nil or host.inspect(choice) == "folder"
end

---@param folder hm.ModelFolder
---@return hm.Architecture
local function architecture_of(folder)
  local kind, known = folder:json("config.json").model_type, {}
  for _, file in ipairs(host.list_folder(host.library .. "pretrained/architectures")) do
    known[file:gsub("%.lua$", "")] = true
  end
  if not known[kind] then
    local message = "%s: its model_type is %s, and the supported ones are %s"
    local given = type(kind) == "string" and "'" .. kind .. "'" or "not given"
    errors.raise(message, folder:path("config.json"), given, table.concat(names.sorted(known), ", "))
  end
  return require("halfmoon.pretrained.architectures." .. kind)
end

---The published model, with every tensor checked and loaded.
---@param found hm.Pretrained
---@param chosen table<string, any> the model's options
---@param input table
---@param weights? hm.Weights the folder's by default
---@return hm.Module
function pretrained.load(found, chosen, input, weights)
  local architecture = found.architecture
  weights = weights or Weights.read(found.folder, architecture)
  local model = architecture.build(found.config, chosen, input)
  architecture.load(model, weights, found.config)
  weights:expect_complete(model, architecture.dropped)
  return model
end

---Reads the model's small files. Its weights wait until it is built.
---@param name string
---@param quiet? boolean
---@return hm.Pretrained
function pretrained.find(name, quiet)
  local folder = Folder.open(name, quiet)
  local architecture = architecture_of(folder)
  local config = folder:settings("config.json", architecture.config, architecture.supported)
  local found = {
    identity = name:find("^hf:") and name or select(2, host.inspect(name)),
    folder = folder,
    architecture = architecture,
    config = config,
    wants = architecture.wants(config, folder),
    options = options.merge(tuning.options, frozen.options, architecture.options),
    limits = options.merge(tuning.limits, frozen.limits, architecture.limits),
  }
  function found.load(chosen, input, weights)
    return pretrained.load(found, chosen, input, weights)
  end
  function found.build(chosen, input)
    if chosen.frozen then
      return frozen.Encoder(chosen, input)
    end
    local model = pretrained.load(found, chosen, input)
    return model, tuning.prepare(architecture.layers(model), chosen)
  end
  return found
end

---A run's model, and the options of the trainer that suit it.
---@param name string
---@param data hm.DataChoice is told what the model wants
---@param overrides hm.Overrides
---@param quiet? boolean
---@return hm.Part
---@return table<string, any> defaults
function pretrained.choose(name, data, overrides, quiet)
  local found = pretrained.find(name, quiet)
  local architecture = found.architecture
  if architecture.modality ~= data.kind then
    errors.wrong_call(
      "%s takes %s data, but %s is %s data",
      name,
      architecture.modality,
      data.name,
      data.kind
    )
  end
  data.wants = found.wants
  for key, value in pairs(found.wants.options or {}) do
    if overrides:raw("data." .. key) == nil then
      data.options[key], overrides.resolved["data." .. key] = value, value
    end
  end
  local part = { definition = found, name = name, options = overrides:take("model.", found) }
  if part.options.frozen then
    data.encode, data.epoch = frozen.encode, frozen.epoch
    return part, options.merge(frozen.defaults, architecture.frozen_defaults)
  end
  return part, options.merge(tuning.defaults, architecture.defaults)
end

return pretrained
