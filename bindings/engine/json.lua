-- JSON, by Jansson, which the engine links.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")

ffi.cdef([[
  typedef struct { int type; size_t refcount; } json_t;
  typedef struct { int line, column, position; char source[80], text[160]; } json_error_t;
  json_t *json_object(void), *json_array(void), *json_true(void), *json_false(void), *json_null(void);
  json_t *json_stringn(const char *, size_t), *json_integer(long long), *json_real(double);
  int json_object_set_new(json_t *, const char *, json_t *), json_array_append_new(json_t *, json_t *);
  size_t json_dumpb(const json_t *, char *, size_t, size_t);
  json_t *json_loadb(const char *, size_t, size_t, json_error_t *);
  void json_delete(json_t *);
  size_t json_array_size(const json_t *), json_string_length(const json_t *);
  json_t *json_array_get(const json_t *, size_t), *json_object_iter_value(void *);
  void *json_object_iter(json_t *), *json_object_iter_next(json_t *, void *);
  const char *json_object_iter_key(void *), *json_string_value(const json_t *);
  double json_number_value(const json_t *);
]])
local OBJECT, ARRAY, STRING, TRUE, FALSE, NULL = 0, 1, 2, 5, 6, 7
local SORT_KEYS, ENCODE_ANY, PRECISION_UNIT = 0x80, 0x200, 2 ^ 11
local DECODE_ANY, INTEGERS_AS_REALS, ALLOW_NUL = 0x4, 0x8, 0x10
local DEEPEST = 200

local json = {}

---Stands for null in `encode`.
json.null = setmetatable({}, {})
---Stands for {}, since any other empty table is written as [].
json.empty_object = {}

---NULL for a value that JSON cannot hold.
local function build(value, depth)
  local kind = type(value)
  if kind == "string" then
    return C.json_stringn(value, #value)
  elseif kind == "boolean" then
    return value and C.json_true() or C.json_false()
  elseif kind == "number" and math.abs(value) < math.huge then
    return value % 1 == 0 and math.abs(value) <= 2 ^ 53 and C.json_integer(value) or C.json_real(value)
  elseif kind == "number" or rawequal(value, json.null) then
    return C.json_null()
  elseif kind ~= "table" or depth > DEEPEST then
    return nil
  end
  local is_list = #value > 0 or (next(value) == nil and not rawequal(value, json.empty_object))
  if is_list and #names.sorted(value) ~= #value then
    return nil
  end
  local node = is_list and C.json_array() or C.json_object()
  for key, item in (is_list and ipairs or pairs)(value) do
    local child = build(item, depth + 1)
    local status = is_list and C.json_array_append_new(node, child)
      or C.json_object_set_new(node, tostring(key), child)
    if status ~= 0 then
      C.json_delete(node)
      return nil
    end
  end
  return node
end

---Keys are sorted; NaN and infinities become null.
---@param value any
---@param digits? integer 17 by default, which keeps every number exactly
---@return string
function json.encode(value, digits)
  local node = build(value, 1)
  if node == nil then
    errors.raise("JSON holds only numbers, booleans, UTF-8 strings and tables of them without cycles")
  end
  local flags = SORT_KEYS + ENCODE_ANY + PRECISION_UNIT * (digits or 17)
  local length = C.json_dumpb(node, nil, 0, flags)
  local text = ffi.new("char[?]", length)
  C.json_dumpb(node, text, length, flags)
  C.json_delete(node)
  return ffi.string(text, length)
end

local function convert(node)
  local result = {}
  if node.type == OBJECT then
    local member = C.json_object_iter(node)
    while member ~= nil do
      result[ffi.string(C.json_object_iter_key(member))] = convert(C.json_object_iter_value(member))
      member = C.json_object_iter_next(node, member)
    end
  elseif node.type == ARRAY then
    for i = 1, tonumber(C.json_array_size(node)) do
      result[i] = convert(C.json_array_get(node, i - 1))
    end
  elseif node.type == STRING then
    return ffi.string(C.json_string_value(node), C.json_string_length(node))
  elseif node.type == TRUE or node.type == FALSE then
    return node.type == TRUE
  else
    return node.type ~= NULL and C.json_number_value(node) or nil
  end
  return result
end

---null becomes nil.
---@param text string
---@return any
function json.decode(text)
  errors.expect("JSON text", text, "string")
  ---@type any
  local problem = ffi.new("json_error_t")
  local node = C.json_loadb(text, #text, DECODE_ANY + INTEGERS_AS_REALS + ALLOW_NUL, problem)
  if node == nil then
    errors.raise("JSON, line %d: %s", problem.line, ffi.string(problem.text))
  end
  return errors.finally(C.json_delete, node, convert, node)
end

return json
