-- Files with a folder for each class, perhaps below wrappers and train/ and test/.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")

local ROLES = {
  train = "train",
  training = "train",
  test = "test",
  testing = "test",
  val = "validation",
  valid = "validation",
  validation = "validation",
  unlabelled = "unlabelled",
  unlabeled = "unlabelled",
}

---A folder that has samples somewhere below it.
---@class hm.ClassFolder
---@field path string
---@field files integer[] all those below it
---@field inner table<string, hm.ClassFolder>

---@param bundle hm.Bundle
---@param files integer[]
---@return hm.ClassFolder root
local function tree_of(bundle, files)
  local root = { path = "", files = files, inner = {} }
  for _, file in ipairs(files) do
    local name, folder = bundle.names[file], root
    for part, after in name:gmatch("([^/]+)/()") do
      folder.inner[part] = folder.inner[part] or { path = name:sub(1, after - 2), files = {}, inner = {} }
      folder = folder.inner[part]
      table.insert(folder.files, file)
    end
  end
  return root
end

---Goes down while there is just one way, unless that is a known class.
---@param folder hm.ClassFolder
---@param known table<string, integer>
---@return hm.ClassFolder
---@return string[] inner its folders, except those of unlabelled samples
local function unwrap(folder, known)
  local inner = {}
  for _, name in ipairs(names.sorted(folder.inner)) do
    inner[#inner + 1] = ROLES[name:lower()] ~= "unlabelled" and name or nil
  end
  if #inner == 1 and not known[inner[1]] then
    return unwrap(folder.inner[inner[1]], known)
  end
  return folder, inner
end

---The folder with each role. A class may be called "train", so that one must hold classes itself.
---@return table<string, hm.ClassFolder>
local function find_parts(root)
  local top, inner = unwrap(root, {})
  local parts = {}
  for _, name in ipairs(inner) do
    local role = ROLES[name:lower()]
    if role then
      parts[role] = top.inner[name]
    end
  end
  return parts.train and #select(2, unwrap(parts.train, {})) > 0 and parts or { train = top }
end

---@param bundle hm.Bundle
---@param files integer[] the samples, a row each
---@return hm.Tensor labels
---@return string[] classes
---@return hm.Tensor? test_rows
return function(bundle, files)
  local root = tree_of(bundle, files)
  local parts, class_of, label_of = find_parts(root), {}, {}
  local classes = select(2, unwrap(parts.train, {}))
  for class, name in ipairs(classes) do
    class_of[name] = class
  end

  ---Returns the files that it labelled as a set, if there are any.
  local function label(part)
    local folder, inner = unwrap(part or { inner = {} }, part == parts.train and {} or class_of)
    local labelled = {}
    for _, name in ipairs(inner) do
      if not class_of[name] then
        errors.raise("%s: %s: %s has no such class", bundle.path, folder.inner[name].path, parts.train.path)
      end
      for _, file in ipairs(folder.inner[name].files) do
        label_of[file], labelled[file] = class_of[name], true
      end
    end
    return inner[1] and labelled
  end
  label(parts.train)
  local in_validation = label(parts.validation)
  local in_test = label(parts.test) or in_validation or {}

  local labels, test_rows = {}, {}
  for row, file in ipairs(files) do
    labels[row], test_rows[#test_rows + 1] = label_of[file] or 0, in_test[file] and row
  end
  return constructors.tensor(labels, "i32"), classes, test_rows[1] and constructors.tensor(test_rows, "i32")
end
