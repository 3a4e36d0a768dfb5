-- Binary files of raw images, known by their published names: CIFAR, STL-10 and IDX.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local Images = require("halfmoon.engine.image")
local joining = require("halfmoon.engine.tensor.shape")
local options = require("halfmoon.util.options")

local CIFAR = { height = 32, width = 32, channels = 3, row_step = 32, column_step = 1, channel_step = 1024 }
local STL = { height = 96, width = 96, channels = 3, row_step = 1, column_step = 96, channel_step = 9216 }

---@class hm.RecordReader
---@field bundle hm.Bundle
---@field keys string[] each file's path in lower case, without ".gz"
---@field images hm.Images
---@field labels hm.Tensor[]
---@field test_rows hm.Tensor[]
local Reader = {}
Reader.__index = Reader

---@param file integer
---@param format string
---@param ... any
function Reader:refuse(file, format, ...)
  errors.raise("%s: %s: " .. format, self.bundle.path, self.bundle.names[file], ...)
end

---The one file whose name matches, ready to read.
---@param pattern string
---@return integer?
function Reader:find(pattern)
  local found
  for file, key in ipairs(self.keys) do
    if key:match("[^/]*$"):find("^" .. pattern .. "$") then
      if found and key ~= self.keys[found] then
        self:refuse(found, "%s belongs to another set; give the folder of one", self.bundle.names[file])
      end
      found = found or file
    end
  end
  if found and self.bundle.names[found]:lower():find("%.gz$") then
    self.bundle:decompress(found)
  end
  return found
end

---The lines of a file that are not blank, if there is one.
---@param pattern string
---@return string[]?
function Reader:lines(pattern)
  local file, lines = self:find(pattern), {}
  for _, line in ipairs(file and self.bundle:lines(file) or {}) do
    lines[#lines + 1] = line ~= "" and line or nil
  end
  return file and lines
end

---A file of nothing but records, each of `prefix` bytes and an image.
---@return hm.ImageRecords
function Reader:whole_records(file, layout, prefix)
  local size, stride = self.bundle:size(file), prefix + layout.height * layout.width * layout.channels
  if size == 0 or size % stride ~= 0 or size / stride >= 2 ^ 31 then
    self:refuse(file, "its %.0f bytes are not a whole number of %d-byte records", size, stride)
  end
  return options.merge(layout, { offset = prefix, stride = stride, count = size / stride })
end

---Classes from 1, out of a file that counts them from `low` to `high`.
---@return hm.Tensor
function Reader:read_labels(file, offset, stride, count, low, high)
  local labels = Images.label_bytes(self.bundle, file, offset, stride, count)
  local wrong = labels:lt(low):logical_or(labels:gt(high)):nonzero()
  if #wrong > 0 then
    local at = wrong[1]:item()
    self:refuse(file, "image %d has label %d, outside %d to %d", at, labels[at]:item(), low, high)
  end
  return labels + (1 - low)
end

---A file of `header` bytes and then one label for each image.
---@return hm.Tensor
function Reader:label_file(images_file, file, header, count, low, high)
  if not file then
    self:refuse(images_file, "its file of labels is missing")
  elseif self.bundle:size(file) - header ~= count then
    self:refuse(file, "it has %.0f labels for %d images", self.bundle:size(file) - header, count)
  end
  return self:read_labels(file, header, 1, count, low, high)
end

---@param file integer
---@param records hm.ImageRecords
---@param labels? hm.Tensor
---@param is_test boolean
function Reader:add(file, records, labels, is_test)
  table.insert(self.labels, labels or constructors.zeros(records.count, "i32"))
  self.test_rows[#self.test_rows + 1] = is_test and constructors.arange(records.count) + self.images:count()
    or nil
  self.images:add_records(self.bundle, file, records)
end

-- record: label bytes, the last being the class | 3 planes of 32 rows of 32
local function cifar(reader, parts, label_bytes, classes)
  for _, part in ipairs(parts) do
    local file = reader:find(part .. "%.bin")
    if file then
      local records = reader:whole_records(file, CIFAR, label_bytes)
      local labels = reader:read_labels(file, label_bytes - 1, records.stride, records.count, 0, classes - 1)
      reader:add(file, records, labels, part:find("test") ~= nil)
    end
  end
end

local function cifar10(reader)
  local parts = options.list(("data_batch_%d,"):rep(5):format(1, 2, 3, 4, 5) .. "test_batch")
  cifar(reader, parts, 1, 10)
  return reader:lines("batches%.meta%.txt")
end

local function cifar100(reader)
  cifar(reader, { "train", "test" }, 2, 100)
  return reader:lines("fine_label_names%.txt")
end

-- record: 3 planes of 96 columns of 96. Labels are in a file of their own, and count from 1.
local function stl10(reader)
  for _, part in ipairs({ "train", "test", "unlabeled" }) do
    local file = reader:find(part .. "_x%.bin")
    if file then
      local records = reader:whole_records(file, STL, 0)
      local labels = part ~= "unlabeled"
        and reader:label_file(file, reader:find(part .. "_y%.bin"), 0, records.count, 1, 10)
      reader:add(file, records, labels or nil, part == "test")
    end
  end
  return reader:lines("class_names%.txt")
end

-- 0 | 0 | 8, for bytes | dimensions | each size:4, big-endian | the elements
local function idx_sizes(reader, file, dimensions)
  local header, sizes, total = reader.bundle:read(file, 4 + 4 * dimensions), {}, 1
  if #header < 4 + 4 * dimensions or header:sub(1, 4) ~= string.char(0, 0, 8, dimensions) then
    reader:refuse(file, "it does not start as a %d-dimensional IDX file of bytes does", dimensions)
  end
  for d = 1, dimensions do
    local a, b, c, e = header:byte(4 * d + 1, 4 * d + 4)
    sizes[d] = ((a * 256 + b) * 256 + c) * 256 + e
    total = total * sizes[d]
  end
  local held = reader.bundle:size(file) - #header
  if total ~= held or total == 0 or math.max(unpack(sizes)) >= 2 ^ 31 then
    reader:refuse(file, "its header promises %s bytes, and it holds %.0f", table.concat(sizes, " x "), held)
  end
  return unpack(sizes)
end

local function idx(reader)
  for _, part in ipairs({ "train", "t10k", "test" }) do
    local file = reader:find(".*" .. part .. ".images.idx3.ubyte")
    if file then
      local count, height, width = idx_sizes(reader, file, 3)
      local label_file = reader:find(".*" .. part .. ".labels.idx1.ubyte")
      if label_file then
        idx_sizes(reader, label_file, 1)
      end
      local records = { offset = 16, stride = height * width, count = count, height = height, width = width }
      records.channels, records.row_step, records.column_step = 1, width, 1
      reader:add(file, records, reader:label_file(file, label_file, 8, count, 0, 255), part ~= "train")
    end
  end
end

-- Each format, after the end of the name of a file that only it has.
local FORMATS = {
  { "/data_batch_%d%.bin$", cifar10 },
  { "/train%.bin$", cifar100 },
  { "/train_x%.bin$", stl10 },
  { "train.images.idx3.ubyte$", idx },
}

---Leaves out the classes that have no image.
---@return hm.Tensor labels
---@return string[] classes
local function name_classes(labels, given)
  local classes, renumbered = {}, { 0 }
  for class, size in ipairs(labels:bincount():tolist()) do
    classes[#classes + 1] = size > 0 and (given[class] or tostring(class - 1)) or nil
    renumbered[class + 1] = #classes
  end
  return constructors.tensor(renumbered, "i32")[labels + 1], classes
end

---Nil if the bundle has no such files.
---@param bundle hm.Bundle
---@param descriptor table
---@return hm.ImageListing?
return function(bundle, descriptor)
  local keys, read = {}, nil
  for file, name in ipairs(bundle.names) do
    keys[file] = "/" .. name:lower():gsub("%.gz$", "")
    for _, format in ipairs(FORMATS) do
      read = read or keys[file]:find(format[1]) and format[2]
    end
  end
  if not read then
    return nil
  end
  local reader =
    setmetatable({ bundle = bundle, keys = keys, images = Images.new(), labels = {}, test_rows = {} }, Reader)
  local class_names = read(reader)
  local labels, classes = name_classes(joining.cat(reader.labels), descriptor.classes or class_names or {})
  local test_rows = reader.test_rows[1] and joining.cat(reader.test_rows)
  return { images = reader.images, labels = labels, classes = classes, test_rows = test_rows }
end
