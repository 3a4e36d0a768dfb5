-- State as plain data, and back. A checkpoint is one safetensors file: tensors by path, and in its
-- metadata the JSON { format, run, about, state }. A node of `state` is a number, string or boolean, or
--   { fields = { { key, node, initial }, ... }, removed = { key, ... }, object = true if it has methods }
--   { tensor = path, parameter = true if it requires a gradient }
--   { same = the path where this table or tensor first appears }
--   { number = "nan", "inf" or "-inf" }
-- `initial` is true of a value that is still as `init` left it, and `removed` lists the keys that `init`
-- made and training took away. So a field that newer code adds in `init` is kept when state is filled in.
local archive = require("halfmoon.engine.archive")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local json = require("halfmoon.engine.json")
local names = require("halfmoon.engine.names")
local statistics = require("halfmoon.engine.statistics")

local checkpoint = {}
local FORMAT = 1

---@class hm.Snapshot
---@field tree any
---@field tensors table<string, hm.Tensor>

---What `init` made: for each table's path, a fingerprint of each of its values.
---@alias hm.Baseline table<string, table>

---@param path string
---@param key any
---@return string
local function child_path(path, key)
  local plain = type(key) == "number" or tostring(key):find("^[%a_][%w_]*$")
  return path .. "." .. (plain and tostring(key) or ("%q"):format(key))
end

---Equal fingerprints mean equal values. That of a table, or of a tensor that only training sets, is
---equal to nothing.
local function fingerprint(value, path)
  if not handles.is_tensor(value) then
    return type(value) == "table" and 0 / 0 or value
  elseif not path:find("^run%.method") or not handles.is_live(value) or value.requires_grad then
    return 0 / 0
  end
  return value:shape_text() .. statistics.digest({ value })
end

---@param root table just after `init`
---@return hm.Baseline
function checkpoint.baseline(root)
  local baseline, seen = {}, {}
  local function visit(parent, path)
    seen[parent], baseline[path] = true, {}
    for _, key in ipairs(names.sorted(parent)) do
      local value = parent[key]
      baseline[path][key] = fingerprint(value, path)
      if type(value) == "table" and not seen[value] then
        visit(value, child_path(path, key))
      end
    end
  end
  visit(root, "run")
  return baseline
end

---The snapshot shares the tensors' elements.
---@param root table
---@param baseline hm.Baseline
---@param left_out? table an object that the snapshot does not mention
---@return hm.Snapshot
function checkpoint.capture(root, baseline, left_out)
  local tensors, paths = {}, {}
  local function describe(value, path)
    if type(value) == "number" and not (math.abs(value) < math.huge) then
      return { number = tostring(value) }
    elseif type(value) ~= "table" and not handles.is_tensor(value) then
      return value
    elseif paths[value] then
      return { same = paths[value] }
    end
    paths[value] = path
    if handles.is_tensor(value) then
      tensors[path] = value
      return { tensor = path, parameter = value.requires_grad or nil }
    end
    local fields, removed, first = {}, {}, baseline[path] or {}
    for _, key in ipairs(names.sorted(value)) do
      if not rawequal(value[key], left_out) then
        local initial = first[key] ~= nil and first[key] == fingerprint(value[key], path)
        fields[#fields + 1] = { key, describe(value[key], child_path(path, key)), initial }
      end
    end
    for _, key in ipairs(names.sorted(first)) do
      removed[#removed + 1] = type(rawget(value, key)) == "nil" and key or nil
    end
    return { fields = fields, removed = removed, object = getmetatable(value) and true or nil }
  end
  return { tree = describe(root, "run"), tensors = tensors }
end

---A parameter is filled in place, so that whatever `init` gave it to still holds it.
---@return hm.Tensor
local function restore_tensor(saved, is_parameter, current, path)
  if not (is_parameter and handles.is_tensor(current) and current.requires_grad) then
    return constructors.tensor(saved):requires_grad_(is_parameter or false)
  elseif not current:has_shape(saved:size()) then
    errors.raise("%s had shape %s, and now has %s", path, saved:shape_text(), current:shape_text())
  end
  current:detach():copy_(saved:detach())
  return current
end

---Fills in a state that `init` has just made. Objects come from `init`, so nothing stored is ever run.
---@param root table
---@param snapshot hm.Snapshot
---@param adapt? boolean for other options or code: what training has not changed comes from the new `init`
function checkpoint.fill(root, snapshot, adapt)
  local placed, reused = {}, {}
  local function restore(node, current, path)
    if type(node) ~= "table" then
      return node
    elseif node.number or node.same then
      return tonumber(node.number) or placed[node.same]
    elseif node.tensor then
      local saved = names.pick("tensor", snapshot.tensors, node.tensor)
      placed[path] = restore_tensor(saved, node.parameter, not reused[current] and current, path)
      reused[placed[path]] = true
      return placed[path]
    end
    local made = type(current) == "table" and not reused[current]
    local target = made and current or {}
    if node.object and not getmetatable(target) then
      return not adapt and errors.raise("%s cannot be restored, because `init` does not make it", path) or nil
    end
    placed[path], reused[target] = target, true
    for _, field in ipairs(node.fields) do
      local key, initial = field[1], field[3]
      if adapt and initial and made then
        placed[child_path(path, key)] = rawget(target, key)
      else
        rawset(target, key, restore(field[2], rawget(target, key), child_path(path, key)))
      end
    end
    for _, key in ipairs(node.removed) do
      rawset(target, key, nil)
    end
    return target
  end
  restore(snapshot.tree, root, "run")
end

---@param path string
---@param snapshot hm.Snapshot
---@param identity table<string, string> what must match when the file is loaded
---@param about table
function checkpoint.save(path, snapshot, identity, about)
  local header = { format = FORMAT, run = identity, about = about, state = snapshot.tree }
  archive.save(path, snapshot.tensors, json.encode(header))
end

---@param path string
---@return hm.Snapshot snapshot
---@return table<string, string> identity
---@return table about
function checkpoint.load(path)
  local tensors, note = archive.load(path)
  local readable, header = pcall(json.decode, note or "")
  header = readable and type(header) == "table" and header or {}
  if header.format and header.format ~= FORMAT then
    errors.raise("%s: checkpoint format %s needs a newer halfmoon", path, header.format)
  elseif not (type(header.run) == "table" and type(header.about) == "table" and header.state) then
    errors.raise("%s: not a halfmoon checkpoint", path)
  end
  return { tree = header.state, tensors = tensors }, header.run, header.about
end

return checkpoint
