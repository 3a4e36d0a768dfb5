-- Modules: objects that hold parameters and other modules in their fields.
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")

---@class hm.Module
---@field training boolean
---@field class_name string
---@field forward function
---@field [any] any
---@overload fun(...): hm.Tensor
local Module = {}

local module = {}

local function call(self, ...)
  return handles.module_call(errors.call_hook, self.forward, self, ...)
end

---@param value any
---@return boolean
function module.is_module(value)
  local metatable = getmetatable(value)
  return type(metatable) == "table" and metatable.__call == call
end

---Visits every field below `root` once, in sorted order.
---@param root table
---@param visit fun(path: string, value: any)
local function walk(root, visit)
  local seen = { [root] = true }
  local function descend(parent, prefix)
    for _, key in ipairs(names.sorted(parent)) do
      local value = parent[key]
      if (type(value) == "table" or handles.is_tensor(value)) and not seen[value] then
        seen[value] = true
        visit(prefix .. tostring(key), value)
        if type(value) == "table" then
          descend(value, prefix .. tostring(key) .. ".")
        end
      end
    end
  end
  descend(root, "")
end
module.walk = walk

---Every tensor, parameter or not, by path.
---@return table<string, hm.Tensor>
function Module:state_dict()
  local tensors = {}
  walk(self, function(path, value)
    tensors[path] = handles.is_tensor(value) and value:detach() or nil
  end)
  return tensors
end

---Copies values in. The paths and shapes must be exactly this module's.
---@param tensors table<string, hm.Tensor>
function Module:load_state_dict(tensors)
  errors.expect("load_state_dict: the state", tensors, "table")
  local own = self:state_dict()
  for _, path in ipairs(names.sorted(tensors)) do
    local target = names.pick("tensor", own, path)
    if not handles.is_tensor(tensors[path]) then
      errors.raise("'%s' must be a tensor, got %s", path, type(tensors[path]))
    elseif not target:has_shape(tensors[path]:size()) then
      errors.raise("'%s' has shape %s, got %s", path, target:shape_text(), tensors[path]:shape_text())
    end
  end
  for _, path in ipairs(names.sorted(own)) do
    if not tensors[path] then
      errors.raise("load_state_dict: '%s' is missing", path)
    end
  end
  for path, target in pairs(own) do
    target:copy_(tensors[path]:detach())
  end
end

---@return table<string, hm.Tensor> by_path
---@return hm.Tensor[] in_order
function Module:named_parameters()
  local by_path, in_order = {}, {}
  walk(self, function(path, value)
    if handles.is_tensor(value) and handles.is_live(value) and value.requires_grad then
      if not C.hm_tensor_has_history(handles.pointer(value)) then
        by_path[path], in_order[#in_order + 1] = value, value
      end
    end
  end)
  return by_path, in_order
end

---@return hm.Tensor[]
function Module:parameters()
  return (select(2, self:named_parameters()))
end

function Module:zero_grad()
  for _, parameter in ipairs(self:parameters()) do
    parameter.grad = nil
  end
end

---@param mode? boolean true by default
---@return hm.Module self
function Module:train(mode)
  self.training = mode ~= false
  walk(self, function(_, value)
    if module.is_module(value) then
      value.training = self.training
    end
  end)
  return self
end

---@return hm.Module self
function Module:eval()
  return self:train(false)
end

---@param self hm.Module
---@return string
local function describe(self)
  local lines, count = { "" }, 0
  for _, parameter in ipairs(self:parameters()) do
    count = count + parameter:numel()
  end
  lines[1] = ("%s with %d parameters"):format(self.class_name, count)
  walk(self, function(path, value)
    if module.is_module(value) or handles.is_tensor(value) then
      local about = handles.is_tensor(value) and value:shape_text() or value.class_name
      lines[#lines + 1] = ("  %-32s %s"):format(path, about)
    end
  end)
  return table.concat(lines, "\n")
end

---Defines a kind of module, and returns the function that makes one.
---@param definition { name: string?, init: function?, forward: function, [string]: any }
---@return fun(...): hm.Module
function module.define(definition)
  if type(definition) ~= "table" or type(definition.forward) ~= "function" then
    errors.raise("a module needs a table with a function 'forward(self, ...)'")
  end
  local class = setmetatable({ class_name = definition.name or "Module" }, { __index = Module })
  for key, value in pairs(definition) do
    class[key] = value
  end
  local metatable = { __index = class, __call = call, __tostring = describe }
  return function(...)
    local self = setmetatable({ training = true }, metatable)
    if definition.init then
      errors.call_hook(definition.init, self, ...)
    end
    return self
  end
end

return module
