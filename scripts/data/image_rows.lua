-- Rows of images. Stored rows are only row numbers; a batch has its pixels.
local constructors = require("halfmoon.engine.constructors")
local joining = require("halfmoon.engine.tensor.shape")
local ops = require("halfmoon.engine.ops")
local random = require("halfmoon.engine.random")

local FIXED_DRAWS = 7 -- as in core/kernels/augment.h

---@class hm.ImageBatch: hm.Rows
---@field pixels hm.Tensor f32 [B, H, W, C], standardised
local Batch = {}
Batch.__index = Batch

---@param pixels hm.Tensor
---@return hm.ImageBatch
local function batch(pixels)
  return setmetatable({ pixels = pixels }, Batch)
end

---@return integer
function Batch:count()
  return self.pixels:size(1)
end

---@param first integer
---@param count integer
---@return hm.ImageBatch
function Batch:narrow(first, count)
  return batch(self.pixels:narrow(1, first, count))
end

---@param index hm.Tensor
---@return hm.ImageBatch
function Batch:select(index)
  return batch(self.pixels:index_select(1, index))
end

---@param list hm.ImageBatch[]
---@return hm.ImageBatch
function Batch.join(list)
  local parts = {}
  for i, rows in ipairs(list) do
    parts[i] = rows.pixels
  end
  return batch(joining.cat(parts))
end

---The `augment` op's options, and how many operations of RandAugment to draw.
---@class hm.Augmentation
---@field pad? integer
---@field flip? number
---@field flip_vertical? number
---@field cutout? number
---@field left_out? integer
---@field operations? integer

---@class hm.StoredImages: hm.Rows
---@field store hm.ImageStore
---@field rows hm.Tensor in the store
---@field scale hm.Tensor [C]; a standardised value is level x scale + shift
---@field shift hm.Tensor [C]
---@field pixels hm.Tensor made again each time it is read
local Stored = { join = Batch.join }

function Stored:__index(key)
  return key == "pixels" and self:view().pixels or Stored[key]
end

---@param self hm.StoredImages
---@param index hm.Tensor
local function prefetch(self, index)
  self.store.images:prefetch(self.rows:index_select(1, index), self.store.side, self.store.channels)
end

---@param store hm.ImageStore
---@param rows hm.Tensor
---@param scale hm.Tensor
---@param shift hm.Tensor
---@return hm.StoredImages
function Stored.new(store, rows, scale, shift)
  local fields = { store = store, rows = rows, scale = scale, shift = shift, at_once = store.at_once }
  fields.prefetch = not store.held and prefetch or nil
  return setmetatable(fields, Stored)
end

---@param device hm.Device
---@return hm.StoredImages
---@return hm.Device
function Stored:resident(device)
  local store = self.store:resident(device)
  local place = store.held and store.held.device or "cpu"
  return Stored.new(store, self.rows:to(place), self.scale:to(device), self.shift:to(device)), place
end

---@return integer
function Stored:count()
  return #self.rows
end

---@param index hm.Tensor
---@return hm.StoredImages
function Stored:select(index)
  return Stored.new(self.store, self.rows:index_select(1, index:to(self.rows.device)), self.scale, self.shift)
end

---Evaluation reads stretch after stretch, so the next one is decoded meanwhile.
---@param first integer
---@param count integer
---@return hm.ImageBatch
function Stored:narrow(first, count)
  local rows = Stored.new(self.store, self.rows:narrow(1, first, count), self.scale, self.shift):view()
  if self.prefetch and first + count <= #self.rows then
    self:prefetch(constructors.arange(first + count, math.min(first + 2 * count - 1, #self.rows)))
  end
  return rows
end

---All these rows as a batch, augmented from the current random stream if `how` is given.
---@param how? hm.Augmentation
---@return hm.ImageBatch
function Stored:view(how)
  local draws = how and random.rand(#self.rows, FIXED_DRAWS + 2 * (how.operations or 0))
  local images, places = self.store:find(self.rows, self.scale.device)
  how = how or {}
  return batch(
    ops.augment(
      images,
      places,
      self.scale,
      self.shift,
      draws,
      how.pad,
      how.flip,
      how.flip_vertical,
      how.cutout,
      how.left_out
    )
  )
end

---Standardised pixels as levels again.
---@param pixels hm.Tensor [..., C]
---@return hm.Tensor levels u8
function Stored:levels(pixels)
  return ((pixels - self.shift) / self.scale):round():clamp(0, 255):to("u8")
end

return Stored
