-- Gives tensors their methods, properties and operators.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local format = require("halfmoon.engine.tensor.format")
local handles = require("halfmoon.engine.handles")
local indexing = require("halfmoon.engine.tensor.index")
local names = require("halfmoon.engine.names")
local ops = require("halfmoon.engine.ops")
local settings = require("halfmoon.engine.settings")
local Tensor = require("halfmoon.engine.tensor.basic")
require("halfmoon.engine.tensor.math")
require("halfmoon.engine.tensor.reduce")
require("halfmoon.engine.tensor.shape")

local pointer = handles.pointer

local function named_by(getter, codes)
  local name_of = {}
  for name, code in pairs(codes) do
    name_of[code] = name
  end
  return function(tensor)
    return name_of[tonumber(getter(pointer(tensor)))]
  end
end

local properties = {
  shape = Tensor.size,
  ndim = Tensor.dim,
  T = Tensor.t,
  dtype = named_by(C.hm_tensor_dtype, create.DTYPES),
  device = named_by(C.hm_tensor_device, settings.DEVICES),
  requires_grad = function(tensor)
    return C.hm_tensor_requires_grad(pointer(tensor))
  end,
  grad = function(tensor)
    local grad = C.hm_tensor_get_grad(pointer(tensor))
    return grad ~= nil and handles.result(C.hm_tensor_detach(grad)) or nil
  end,
}

---Every method and property.
---@return string[]
local function members()
  local all = names.sorted(Tensor)
  for _, name in ipairs(names.sorted(properties)) do
    all[#all + 1] = name
  end
  return all
end

local function refuse_order()
  errors.raise("<, <=, > and >= give one boolean; use :lt, :le, :gt or :ge for a mask, or :item()")
end

ffi.metatype(handles.ctype, {
  __index = function(tensor, key)
    local method = Tensor[key]
    if method then
      return method
    elseif type(key) ~= "string" then
      return indexing.get(tensor, key)
    elseif not properties[key] then
      errors.raise("%s", names.unknown("tensor method", key, members()))
    end
    return properties[key](tensor)
  end,
  __newindex = function(tensor, key, value)
    if type(key) ~= "string" then
      indexing.set(tensor, key, value)
    elseif key == "requires_grad" then
      tensor:requires_grad_(value or false)
    elseif key == "grad" and type(value) == "nil" then
      C.hm_tensor_clear_grad(pointer(tensor))
    else
      errors.raise("cannot set '%s' on a tensor", key)
    end
  end,
  __add = ops.add,
  __sub = ops.sub,
  __mul = ops.mul,
  __div = ops.div,
  __pow = ops.pow,
  __mod = ops.remainder,
  __unm = ops.neg,
  __lt = refuse_order,
  __le = refuse_order,
  __eq = function(a, b)
    local both = handles.is_tensor(a) and handles.is_tensor(b)
    if type(a) == "number" or type(b) == "number" or (both and not rawequal(a, b)) then
      errors.raise("== and ~= give one boolean; use :eq or :ne for a mask, :equal, or :item()")
    end
    return both
  end,
  __len = function(tensor)
    return tensor:size(1)
  end,
  __concat = function(a, b)
    return tostring(a) .. tostring(b)
  end,
  __tostring = format,
})

return { methods = Tensor, members = members }
