-- The rows of a set of sounds, with their classes from tables, the files' names or their folders.
local audio_files = require("halfmoon.data.audio_files")
local bundles = require("halfmoon.engine.bundle")
local class_folders = require("halfmoon.data.class_folders")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local metadata = require("halfmoon.data.audio_metadata")
local names = require("halfmoon.engine.names")

---@class hm.ClipListing
---@field files hm.ClipFile[]
---@field labels hm.Tensor
---@field classes string[]
---@field test_rows? hm.Tensor
---@field remarks? string[]

---@param entries hm.ClipEntry[]
---@return hm.ClipListing
local function numbered(entries)
  local class_of, files, labels, test_rows = {}, {}, {}, {}
  for _, entry in ipairs(entries) do
    class_of[entry.class or ""] = entry.class and 0
  end
  local classes = names.sorted(class_of)
  for class, name in ipairs(classes) do
    class_of[name] = class
  end
  for row, entry in ipairs(entries) do
    files[row], labels[row] = entry.file, class_of[entry.class] or 0
    test_rows[#test_rows + 1] = entry.is_test and entry.class and row or nil
  end
  local tested = test_rows[1] and constructors.tensor(test_rows, "i32")
  return { files = files, labels = constructors.tensor(labels, "i32"), classes = classes, test_rows = tested }
end

---Sounds that no table lists join the pool, unless a descriptor picks `only` some rows.
---@param choice hm.DataChoice
---@param opened hm.Bundle[]
---@param sounds hm.ClipFile[]
---@param remarks string[] receives the tables' notes
---@return hm.ClipEntry[]? entries nil without a table
local function from_tables(choice, opened, sounds, remarks)
  local descriptor, named = choice.descriptor, choice.options.metadata
  local tables, said, index = named ~= "" and { train = named } or descriptor.tables, {}, nil
  for _, part in ipairs({ "train", tables and tables.test and "test" or nil }) do
    local sheet = metadata.open(opened, tables and tables[part] or "metadata.csv")
    if not sheet then
      return tables and errors.raise("%s: %s is not in it", opened[1].path, tables[part]) --[[@as nil]]
    end
    index = index or metadata.index(sounds)
    local label = choice.label or descriptor.label
    for _, entry in ipairs(metadata.entries(sheet, index, label, descriptor.only)) do
      if said[entry.file] then
        errors.raise("%s: %s is also in %s", sheet.path, entry.file.name, tables.train)
      end
      said[entry.file], entry.is_test = entry, entry.is_test or part == "test"
    end
    for _, note in ipairs(sheet.cells.notes) do
      remarks[#remarks + 1] = note
    end
  end
  local entries = {}
  for _, sound in ipairs(sounds) do
    entries[#entries + 1] = said[sound] or not descriptor.only and { file = sound } or nil
  end
  return entries
end

---@param patterns { class: string, test: string? }
---@param sounds hm.ClipFile[]
---@return hm.ClipEntry[]
local function from_names(patterns, sounds)
  local entries = {}
  for row, sound in ipairs(sounds) do
    local base = sound.name:match("[^/]*$")
    local is_test = patterns.test and base:find(patterns.test) ~= nil
    entries[row] = { file = sound, class = base:match(patterns.class), is_test = is_test }
  end
  return entries
end

---@param choice hm.DataChoice
---@param opened hm.Bundle[]
---@param sounds hm.ClipFile[]
---@return hm.ClipListing
local function from_folders(choice, opened, sounds)
  if #opened > 1 then
    errors.raise("%s: with a folder for each class, `files` must name one folder or archive", choice.name)
  elseif choice.label then
    errors.wrong_call("%s: --label needs a table of the sounds; 'data.metadata' names it", choice.name)
  end
  local indices = {}
  for row, sound in ipairs(sounds) do
    indices[row] = sound.index
  end
  local labels, classes, test_rows = class_folders(opened[1], indices)
  return { files = sounds, labels = labels, classes = classes, test_rows = test_rows }
end

---@param choice hm.DataChoice
---@param paths string[]
---@return hm.ClipListing
return function(choice, paths)
  local opened, patterns = {}, choice.descriptor.in_names
  for i, path in ipairs(paths) do
    opened[i] = bundles.open(path, choice.encoding)
  end
  local sounds, unread = audio_files.find(opened)
  if #sounds == 0 then
    errors.raise("%s: found no sounds that can be read%s", paths[1], unread and "; " .. unread or "")
  end
  local remarks = { unread and ("%s: left out: %s"):format(paths[1], unread) }
  local entries = patterns and from_names(patterns, sounds) or from_tables(choice, opened, sounds, remarks)
  metadata.hold_out_fold(entries or {}, choice.options.fold)
  local found = entries and numbered(entries) or from_folders(choice, opened, sounds)
  if #found.classes < 2 then
    local message = "%s: it needs at least 2 classes, as folders or in a table that 'data.metadata' names"
    errors.raise(message, paths[1])
  end
  for class, name in ipairs(found.classes) do
    found.classes[class] = bundles.readable(name)
  end
  found.remarks = remarks
  return found
end
