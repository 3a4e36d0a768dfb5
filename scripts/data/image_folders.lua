-- PNG and JPEG files with a folder for each class, perhaps below wrappers and train/ and test/.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local Images = require("halfmoon.engine.image")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")

local READ = options.keys("png jpg jpeg jpe jfif")
local NOT_READ = options.keys("avif bmp gif heic jp2 jxl pgm ppm tif tiff webp 7z gz tar tgz zip")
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

---A folder that has images somewhere below it.
---@class hm.ImageFolder
---@field path string
---@field files integer[] all those below it
---@field inner table<string, hm.ImageFolder>

---A file named as an image counts as one, so that it is reported if it is damaged. Any other is
---judged by its content, except a backup or partial download, such as a.png~ or a.jpg.part.
---@param bundle hm.Bundle
---@param file integer
---@return boolean
local function is_image(bundle, file)
  local base = bundle.names[file]:match("[^/]*$"):lower()
  if READ[base:match("%.(%w+)$")] then
    return true
  end
  return not READ[base:match("%.(%w+)%W%w*$")] and Images.is_image(bundle, file)
end

---@param bundle hm.Bundle
---@return hm.ImageFolder root
---@return string[] others images in formats that are not read, and archives
local function image_tree(bundle)
  local root, others = { path = "", files = {}, inner = {} }, {}
  for file, name in ipairs(bundle.names) do
    if is_image(bundle, file) then
      local folder = root
      table.insert(root.files, file)
      for part, after in name:gmatch("([^/]+)/()") do
        folder.inner[part] = folder.inner[part] or { path = name:sub(1, after - 2), files = {}, inner = {} }
        folder = folder.inner[part]
        table.insert(folder.files, file)
      end
    elseif NOT_READ[name:lower():match("%.(%w+)$")] then
      others[#others + 1] = name
    end
  end
  return root, others
end

---Goes down while there is just one way, unless that is a known class.
---@param folder hm.ImageFolder
---@param known table<string, integer>
---@return hm.ImageFolder
---@return string[] inner its folders, except those of unlabelled images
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
---@return table<string, hm.ImageFolder>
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
---@return hm.ImageListing
return function(bundle)
  local root, others = image_tree(bundle)
  local unread = others[1]
    and ("%d of its files, such as %s, are archives or images other than PNG and JPEG"):format(
      #others,
      others[1]
    )
  if #root.files == 0 then
    local message = "%s: found no PNG or JPEG images, no CIFAR, STL-10 or IDX binaries and no TU graphs%s"
    errors.raise(message, bundle.path, unread and "; " .. unread or "")
  end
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

  local images, labels, test_rows = Images.new(), {}, {}
  images:add_files(bundle, root.files)
  for row, file in ipairs(root.files) do
    labels[row], test_rows[#test_rows + 1] = label_of[file] or 0, in_test[file] and row
  end
  return {
    images = images,
    labels = constructors.tensor(labels, "i32"),
    classes = classes,
    test_rows = test_rows[1] and constructors.tensor(test_rows, "i32"),
    remark = unread and ("%s: left out: %s"):format(bundle.path, unread),
  }
end
