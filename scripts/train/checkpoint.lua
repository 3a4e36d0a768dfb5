-- State as plain data, and back. A checkpoint is one safetensors file: tensors by path, and in its
-- metadata the JSON { format, run, state }. A node of `state` is a number, string or boolean, or
--   { fields = { { key, node }, ... }, object = true if it has methods }
--   { tensor = path, parameter = true if it requires a gradient }
--   { same = the path where this table or tensor first appears }
--   { number = "nan", "inf" or "-inf" }
local archive = require("halfmoon.engine.archive")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local json = require("halfmoon.engine.json")
local names = require("halfmoon.engine.names")

local checkpoint = {}
local FORMAT = 1

---@class hm.Snapshot
---@field tree any
---@field tensors table<string, hm.Tensor>

---@param path string
---@param key any
---@return string
local function child_path(path, key)
  local plain = type(key) == "number" or tostring(key):find("^[%a_][%w_]*$")
  return path .. "." .. (plain and tostring(key) or ("%q"):format(key))
end

---The snapshot shares the tensors' elements.
---@param root table
---@return hm.Snapshot
function checkpoint.capture(root)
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
    local fields = {}
    for i, key in ipairs(names.sorted(value)) do
      fields[i] = { key, describe(value[key], child_path(path, key)) }
    end
    return { fields = fields, object = getmetatable(value) and true or nil }
  end
  return { tree = describe(root, "run"), tensors = tensors }
end

---Makes `root` equal to the snapshot. Objects come from `init`, so nothing stored is ever run.
---@param root table
---@param snapshot hm.Snapshot
function checkpoint.fill(root, snapshot)
  local placed, reused = {}, {}
  local function restore(node, current, path)
    if type(node) ~= "table" then
      return node
    elseif node.number or node.same then
      return tonumber(node.number) or placed[node.same]
    elseif node.tensor then
      local saved = names.pick("tensor", snapshot.tensors, node.tensor)
      placed[path] = constructors.tensor(saved):requires_grad_(node.parameter or false)
      return placed[path]
    end
    local target = type(current) == "table" and not reused[current] and current or {}
    if node.object and not getmetatable(target) then
      errors.raise("%s cannot be restored, because `init` does not make it", path)
    end
    placed[path], reused[target] = target, true
    local kept = {}
    for _, field in ipairs(node.fields) do
      local key = field[1]
      kept[key] = true
      rawset(target, key, restore(field[2], rawget(target, key), child_path(path, key)))
    end
    for key in next, target do
      target[key] = kept[key] and target[key]
    end
    return target
  end
  restore(snapshot.tree, root, "run")
end

---@param path string
---@param root table
---@param identity table<string, string> what must match when the file is loaded
function checkpoint.save(path, root, identity)
  local snapshot = checkpoint.capture(root)
  archive.save(
    path,
    snapshot.tensors,
    json.encode({ format = FORMAT, run = identity, state = snapshot.tree })
  )
end

---@param path string
---@param identity table<string, string>
---@return hm.Snapshot
function checkpoint.load(path, identity)
  local tensors, note = archive.load(path)
  local readable, header = pcall(json.decode, note or "")
  if readable and type(header) == "table" and header.format and header.format ~= FORMAT then
    errors.raise("%s: checkpoint format %s needs a newer halfmoon", path, header.format)
  elseif not (readable and type(header) == "table" and type(header.run) == "table" and header.state) then
    errors.raise("%s: not a halfmoon checkpoint", path)
  end
  -- An option that the file does not know is newer than the file.
  for _, key in ipairs(names.sorted(header.run)) do
    if header.run[key] ~= identity[key] then
      errors.raise("%s: saved with %s = %s, but this run has %s", path, key, header.run[key], identity[key])
    end
  end
  return { tree = header.state, tensors = tensors }
end

return checkpoint
