-- One Lua function for each row of the engine's op table: ops.name(inputs..., attributes...), and
-- ops.name_ to leave the result in the first input. Each is compiled from the op's signature, so
-- that LuaJIT sees straight-line code.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local settings = require("halfmoon.engine.settings")

local is_tensor, pointer = handles.is_tensor, handles.pointer
local helpers = { pointer = pointer, result = handles.result, check = errors.check, C = C }

---The type that a plain number takes beside `partner`, so that labels + 1 stays an integer.
local function number_type(value, partner)
  local dtype = is_tensor(partner) and tonumber(C.hm_tensor_dtype(pointer(partner)))
  if dtype == C.HM_BF16 or (dtype == C.HM_U8 and (value == 0 or value == 1)) then
    return dtype
  end
  return dtype == C.HM_I32 and value % 1 == 0 and math.abs(value) < 2 ^ 31 and dtype or C.HM_F32
end

---Numbers and lists become tensors.
function helpers.input(value, partner, label)
  if is_tensor(value) then
    return value
  elseif type(value) == "number" then
    local dtype = number_type(value, partner)
    return handles.own(
      is_tensor(partner) and C.hm_tensor_constant(C.hm_tensor_device(pointer(partner)), dtype, value)
        or C.hm_tensor_scalar(settings.device, dtype, value)
    )
  elseif type(value) ~= "table" and type(value) ~= "boolean" then
    errors.raise("%s must be a tensor, got %s", label, type(value))
  end
  return create.tensor(value)
end

function helpers.attribute(value, default, label)
  if type(value) == "number" then
    return value
  elseif type(value) ~= "nil" or not default then
    errors.raise("%s must be a number, got %s", label, is_tensor(value) and "a tensor" or type(value))
  end
  return default
end

---A number is refused, so that x:sum(1, 2) does not pass for a sum over two dimensions.
function helpers.flag(value, default, label)
  if type(value) == "boolean" then
    return value and 1 or 0
  elseif type(value) ~= "nil" or not default then
    errors.raise("%s must be true or false, got %s", label, is_tensor(value) and "a tensor" or type(value))
  end
  return default
end

function helpers.sizes(attributes, at, shape, label)
  if type(shape) ~= "table" or #shape > C.HM_MAX_DIMS then
    errors.raise("%s must list at most %d sizes", label, C.HM_MAX_DIMS)
  end
  attributes[at] = #shape
  for d = 1, #shape do
    attributes[at + d] = helpers.attribute(shape[d], nil, label)
  end
end

function helpers.list(inputs, tensors, label)
  if type(tensors) ~= "table" or #tensors > C.HM_MAX_INPUTS then
    errors.raise("%s must list at most %d tensors", label, C.HM_MAX_INPUTS)
  end
  for i = 1, C.HM_MAX_INPUTS do
    inputs[i - 1] = i <= #tensors and pointer(tensors[i]) or nil
  end
end

---@param signature string
---@return { name: string, kind: string, mark: string, default: string }[]
local function parse(signature)
  local fields = {}
  for name, kind, mark, default in signature:gmatch("([%w_]+):(%a)([?*]?)=?(%S*)") do
    fields[#fields + 1] = { name = name, kind = kind, mark = mark, default = default }
  end
  return fields
end

---The Lua source of one op's function.
local function source(name, inputs, attributes, in_place)
  local parameters, convert, fill = {}, {}, {}
  local function emit(lines, template, field, index, extra)
    local values = { v = field.name, i = index, label = ("%s: '%s'"):format(name, field.name), x = extra }
    lines[#lines + 1] = template:gsub("%$(%a+)", values)
  end
  for i, field in ipairs(inputs) do
    parameters[#parameters + 1] = field.name
    local partner = "nil"
    for _, other in ipairs(inputs) do
      local is_written = in_place and i == 1 -- so it cannot be a shared constant
      if other ~= field and other.kind == field.kind and partner == "nil" and not is_written then
        partner = other.name
      end
    end
    if field.mark == "*" then
      emit(fill, 'list(inputs, $v, "$label")', field, i - 1)
    elseif field.mark == "?" then
      emit(convert, '$v = $v and input($v, nil, "$label")', field)
      emit(fill, "inputs[$i] = $v and pointer($v) or nil", field, i - 1)
    else
      emit(convert, '$v = input($v, $x, "$label")', field, nil, partner)
      emit(fill, "inputs[$i] = pointer($v)", field, i - 1)
    end
  end
  for i, field in ipairs(attributes) do
    parameters[#parameters + 1] = field.name
    local template = field.kind == "s" and 'sizes(attributes, $i, $v, "$label")'
      or field.kind == "b" and 'attributes[$i] = flag($v, $x, "$label")'
      or 'attributes[$i] = attribute($v, $x, "$label")'
    emit(fill, template, field, i - 1, field.default == "" and "nil" or field.default)
  end
  -- Conversions come first: they make tensors, which ends the life of any raw pointer.
  return table.concat({
    "local helpers, op, arguments = ...",
    "local C, input, pointer, attribute = helpers.C, helpers.input, helpers.pointer, helpers.attribute",
    "local flag, list, sizes = helpers.flag, helpers.list, helpers.sizes",
    "local result, check = helpers.result, helpers.check",
    "local inputs, attributes = arguments['in'], arguments.attr",
    ("return function(%s)"):format(table.concat(parameters, ", ")),
    table.concat(convert, "\n"),
    table.concat(fill, "\n"),
    in_place and "check(C.hm_apply_inplace(op, arguments)) return " .. parameters[1]
      or "return result(C.hm_apply(op, arguments))",
    "end",
  }, "\n")
end

---@type table<string, fun(...): hm.Tensor>
local ops = {}

-- Functions are compiled on first use.
return setmetatable(ops, {
  __index = function(_, key)
    local name, in_place = tostring(key):match("^(.-)(_?)$")
    local op = C.hm_op_find(name)
    if op == nil then
      errors.raise("there is no op '%s'", name)
    end
    local inputs = parse(ffi.string(C.hm_op_get_inputs(op)))
    local code = source(name, inputs, parse(ffi.string(C.hm_op_get_attrs(op))), in_place == "_")
    ops[key] = assert(loadstring(code, "=[op " .. name .. "]"))(helpers, op, ffi.new("hm_arguments"))
    return ops[key]
  end,
})
