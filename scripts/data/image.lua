-- Images as a modality: finding the layout, choosing the size, and standardising.
local bundles = require("halfmoon.engine.bundle")
local C = require("halfmoon.engine.library")
local constructors = require("halfmoon.engine.constructors")
local copy_notes = require("halfmoon.data.copy_notes")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local read_folders = require("halfmoon.data.image_folders")
local read_lists = require("halfmoon.data.image_lists")
local read_records = require("halfmoon.data.image_records")
local statistics = require("halfmoon.engine.statistics")
local Store = require("halfmoon.data.image_store")
local Stored = require("halfmoon.data.image_rows")

local LEAST_SIDE, LARGEST_DEFAULT_SIDE, LARGEST_SIDE = 8, 64, 4096
local DIGESTED_BYTES = 2 ^ 28

---What a layout's reader finds.
---@class hm.ImageListing
---@field images hm.Images
---@field labels hm.Tensor
---@field classes string[]
---@field test_rows? hm.Tensor
---@field remark? string

local modality = {
  model = "cnn",
  epoch = 1024,
  defaults = require("halfmoon.data.image_defaults"),
  views = require("halfmoon.data.image_views"),
  options = {
    size = 0, -- the side in pixels; 0 takes it from the images
    memory = -1, -- GiB of pixels that may be held; below 0, a quarter of the machine's memory
    max_validation = 2000, -- rows
    crop = 0.125, -- the reflected border, as a share of the side
    flip = true,
    flip_vertical = false,
    operations = 2, -- USB has 3, and a cutout of 0.5, which pay only in a long run
    without = "", -- operations that are never drawn
    cutout = 0.25,
  },
  limits = {
    size = { 0, LARGEST_SIDE, whole = true },
    max_validation = { 1, whole = true },
    crop = { 0, 0.5 },
    operations = { 0, 32, whole = true },
    cutout = { 0, 1 },
  },
}

---The median short side of a few images, within bounds.
---@param images hm.Images
---@return integer
local function natural_side(images)
  local sides, count = {}, math.min(images:count(), 31)
  for i = 1, count do
    sides[i] = images:side(math.ceil(i * images:count() / count))
  end
  table.sort(sides)
  return math.min(math.max(sides[math.ceil(count / 2)], LEAST_SIDE), LARGEST_DEFAULT_SIDE)
end

---@param memory number the option
---@return number bytes
local function allowance(memory)
  local limit = C.hm_set_memory_limit(math.huge)
  C.hm_set_memory_limit(limit)
  return memory < 0 and limit / 4 or memory * 2 ^ 30
end

---How this copy differs from the published set, if it does.
---@param descriptor table
---@param found hm.ImageListing
---@param digest string
---@return string?
local function difference(descriptor, found, digest)
  local test_rows = found.test_rows and #found.test_rows or 0
  if not descriptor.rows then
    return nil
  elseif #found.labels ~= descriptor.rows then
    return ("it has %d images, and the whole set %d"):format(#found.labels, descriptor.rows)
  elseif test_rows ~= (descriptor.test_rows or 0) then
    return ("its test part has %d images, and the published one %d"):format(
      test_rows,
      descriptor.test_rows or 0
    )
  end
  return descriptor.sha256 and descriptor.sha256 ~= digest and "its checksum differs" or nil
end

---@param choice hm.DataChoice
---@param path string
---@return hm.ImageListing
local function list_images(choice, path)
  -- A descriptor may name one of the loose files of a binary format.
  local is_loose = not bundles.is_bundle(path) and (path:lower():find("ubyte") or path:find("%.bin$"))
  local bundle = bundles.open(is_loose and (path:match("^(.*)/") or ".") or path, choice.encoding)
  local lists = choice.descriptor.lists
  local found = lists and read_lists(bundle, lists)
    or read_records(bundle, choice.descriptor)
    or read_folders(bundle)
  if #found.classes < 2 then
    errors.raise("%s: it needs at least 2 classes, each in a folder of its own", path)
  end
  for class, name in ipairs(found.classes) do
    found.classes[class] = bundles.readable(name)
  end
  return found
end

---@param choice hm.DataChoice
---@param paths string[]
---@return hm.Source
function modality.read(choice, paths)
  if #paths > 1 then
    errors.raise("%s: the `files` of an image set must name one folder or archive", choice.name)
  elseif choice.label then
    errors.wrong_call("%s: --label is for tables; an image's class is its folder", choice.name)
  end
  local found = list_images(choice, paths[1])
  local images, labels, remarks = found.images, found.labels, { found.remark }
  local channels, default_side = images:channels(), natural_side(images)
  if choice.path then
    local summary = "%s: %d %s images (%d labelled, %d set aside for the test), %d classes, used at %d pixels"
    remarks[#remarks + 1] = summary:format(
      choice.path,
      #labels,
      channels == 1 and "grey" or "colour",
      labels:bool():sum():item(),
      found.test_rows and #found.test_rows or 0,
      #found.classes,
      choice.options.size > 0 and choice.options.size or default_side
    )
  end
  local digest = files.digest(images:digest(DIGESTED_BYTES) .. statistics.digest({ labels, found.test_rows }))
  local differs = difference(choice.descriptor, found, digest)

  local store ---@type hm.ImageStore? kept for the next run on this source
  local function encode(training, chosen, wants)
    local side = chosen.size > 0 and chosen.size or default_side
    local used = wants and #wants.mean or channels
    if side < LEAST_SIDE then
      errors.wrong_call("'data.size' must be at least %d, got %d", LEAST_SIDE, side)
    end
    local streamed = #labels * side ^ 2 * used > allowance(chosen.memory)
    if not (store and store.side == side and store.channels == used and streamed == not store.held) then
      store = Store.new(images, side, used, streamed)
    end
    ---@cast store hm.ImageStore
    local mean, deviation
    if wants then
      mean, deviation = constructors.tensor(wants.mean), constructors.tensor(wants.deviation)
    else
      mean, deviation = store:statistics(training)
    end
    local rows = Stored.new(store, constructors.arange(#labels), 1 / deviation, -mean / deviation)
    return rows, { height = side, width = side, channels = used }
  end

  return {
    name = choice.name,
    labels = labels,
    classes = found.classes,
    test_rows = found.test_rows,
    metric = "accuracy",
    notes = copy_notes(choice.name, differs),
    remarks = remarks,
    digest = digest,
    describe = function(rows)
      local texts = {}
      for i, row in ipairs(rows:tolist()) do
        texts[i] = bundles.readable(images:name(row) --[[@as string]])
      end
      return texts
    end,
    thumbnails = function(rows)
      return images:load(rows, default_side, channels)
    end,
    encode = encode,
  }
end

return modality
