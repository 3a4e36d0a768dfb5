-- Published tensors, and their way into a module. Each must be used or knowingly dropped, and each tensor of
-- the module must be filled, so that nothing starts at random unnoticed.
local archive = require("halfmoon.engine.archive")
local errors = require("halfmoon.engine.errors")
local joining = require("halfmoon.engine.tensor.shape")
local names = require("halfmoon.engine.names")
local settings = require("halfmoon.engine.settings")
local walk = require("halfmoon.nn.module").walk

local WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"

---@class hm.Weights
---@field origin string for messages
---@field tensors table<string, hm.Tensor> by published name, less the architecture's prefix
---@field used table<string, boolean>
---@field filled table<hm.Tensor, boolean>
local Weights = {}
Weights.__index = Weights

---@param folder hm.ModelFolder
---@return string[] paths
local function shards(folder)
  if folder.find(WHOLE) then
    return { folder:path(WHOLE) }
  elseif not folder.find(INDEX) then
    local message = "%s: it has no %s. Weights in a PyTorch pickle, such as pytorch_model.bin, are never "
      .. "read, since that can run code; docs/pretrained.md shows how to convert them"
    errors.raise(message, folder.name, WHOLE)
  end
  local map, listed, paths = folder:json(INDEX).weight_map, {}, {}
  for _, file in pairs(type(map) == "table" and map or { false }) do
    if type(file) ~= "string" or not string.find(file, "^[%w_][%w_.-]*$") then
      errors.raise("%s: 'weight_map' must give each tensor a file in the same folder", folder:path(INDEX))
    end
    listed[tostring(file)] = true
  end
  for i, file in ipairs(names.sorted(listed)) do
    paths[i] = folder:path(file)
  end
  return paths
end

---@param folder hm.ModelFolder
---@param architecture hm.Architecture
---@return hm.Weights
function Weights.read(folder, architecture)
  local tensors, prefix = {}, architecture.prefix
  for _, path in ipairs(shards(folder)) do
    for published, tensor in pairs((archive.load(path))) do
      local name = published:sub(1, #prefix) == prefix and published:sub(#prefix + 1) or published
      for _, renaming in ipairs(architecture.renamed or {}) do
        name = name:gsub(renaming[1], renaming[2])
      end
      if tensors[name] then
        errors.raise("%s: the tensor '%s' is given twice", path, name)
      end
      tensors[name] = tensor
    end
  end
  return setmetatable({ origin = folder.name, tensors = tensors, used = {}, filled = {} }, Weights)
end

---@param name string
---@return boolean
function Weights:has(name)
  return self.tensors[name] ~= nil
end

---A published tensor, as f32 on the device in force.
---@param name string
---@param shape integer[] that it must have
---@return hm.Tensor
function Weights:get(name, shape)
  local tensor = self.tensors[name]
  if not tensor then
    errors.raise("%s: the tensor '%s' is missing", self.origin, name)
  elseif not tensor:has_shape(shape) then
    local message = "%s: the tensor '%s' has shape %s, but config.json implies [%s]"
    errors.raise(message, self.origin, name, tensor:shape_text(), table.concat(shape, ", "))
  elseif tensor.dtype ~= "f32" and tensor.dtype ~= "bf16" then
    errors.raise("%s: the tensor '%s' holds integers; quantised weights are not supported", self.origin, name)
  end
  tensor = tensor:to(settings.device_name()):float()
  if not (math.abs(tensor:detach():sum():item()) < math.huge) then
    errors.raise("%s: the tensor '%s' has values that are not finite", self.origin, name)
  end
  self.used[name] = true
  return tensor
end

---Fills one of the module's tensors with a value of as many elements.
---@param target hm.Tensor
---@param value hm.Tensor
function Weights:put(target, value)
  target:detach():copy_(value:detach():reshape(target:size()))
  self.filled[target] = true
end

---Fills `target` with a published tensor of its shape, or with several, one after another along dimension 1.
---@param target hm.Tensor
---@param ... string
function Weights:tensor(target, ...)
  local parts, shape = {}, target:size()
  shape[1] = shape[1] / select("#", ...)
  for i, name in ipairs({ ... }) do
    parts[i] = self:get(name, shape)
  end
  self:put(target, #parts == 1 and parts[1] or joining.cat(parts))
end

---As `tensor`, for a layer's weight and, if it has one, its bias.
---@param layer hm.Module
---@param ... string without ".weight"
function Weights:layer(layer, ...)
  for _, field in ipairs({ "weight", layer.bias and "bias" }) do
    local parts = { ... }
    for i, name in ipairs(parts) do
      parts[i] = name .. "." .. field
    end
    self:tensor(layer[field], unpack(parts))
  end
end

---@param name string
---@param patterns string[]
---@return boolean
local function matches(name, patterns)
  for _, pattern in ipairs(patterns) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

---Fails on a published tensor that is left over, and on one of the module's that was not filled.
---@param model hm.Module
---@param dropped string[] patterns
function Weights:expect_complete(model, dropped)
  for _, name in ipairs(names.sorted(self.tensors)) do
    if not self.used[name] and not matches(name, dropped) then
      errors.raise(
        "%s: the tensor '%s' has no place in the model that config.json describes",
        self.origin,
        name
      )
    end
  end
  walk(model, function(path, value)
    if type(value) ~= "table" and not self.filled[value] then
      errors.raise("%s: nothing was loaded into '%s'", self.origin, path)
    end
  end)
end

return Weights
