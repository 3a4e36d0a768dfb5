-- A set's images at one size, as u8: decoded once and held, or decoded again for every batch.
local constructors = require("halfmoon.engine.constructors")
local options = require("halfmoon.util.options")
local settings = require("halfmoon.engine.settings")

local PIXELS_AT_ONCE = 256 * 32 * 32
local STATISTICS_PIXELS, LEAST_STATISTICS_ROWS = 2 ^ 22, 256

---@class hm.ImageStore
---@field images hm.Images
---@field side integer
---@field channels integer
---@field at_once integer
---@field held? hm.Tensor u8 [N, side, side, channels]
---@field twin? hm.ImageStore the same on a GPU
local Store = {}
Store.__index = Store

---Calls `visit(pixels, first)` on each stretch of `rows`.
---@param rows hm.Tensor
---@param visit fun(pixels: hm.Tensor, first: integer)
function Store:each_stretch(rows, visit)
  for first = 1, #rows, self.at_once do
    visit(self:pixels(rows:narrow(1, first, math.min(self.at_once, #rows - first + 1))), first)
  end
end

---@param images hm.Images
---@param side integer
---@param channels integer
---@param streamed boolean
---@return hm.ImageStore
function Store.new(images, side, channels, streamed)
  local at_once = math.min(math.max(math.floor(PIXELS_AT_ONCE / side ^ 2), 16), 256)
  local self = setmetatable({ images = images, side = side, channels = channels, at_once = at_once }, Store)
  if not streamed then
    local held = constructors.zeros({ images:count(), side, side, channels }, "u8")
    self:each_stretch(constructors.arange(#held), function(pixels, first)
      held:narrow(1, first, #pixels):copy_(pixels)
    end)
    self.held = held
  end
  return self
end

---@param rows hm.Tensor
---@return hm.Tensor pixels u8 [B, side, side, channels]
function Store:pixels(rows)
  return self.held and self.held:index_select(1, rows) or self.images:load(rows, self.side, self.channels)
end

---As `pixels`, without a copy: some images, and where `rows` are among them.
---@param rows hm.Tensor
---@param device hm.Device
---@return hm.Tensor pixels
---@return hm.Tensor places
function Store:find(rows, device)
  if self.held and self.held.device == device then
    return self.held, rows
  end
  return self:pixels(rows):to(device), constructors.arange(#rows)
end

---The store with its pixels on `device`, if they leave most of its memory free. Otherwise each batch is
---sent over while the device works on earlier ones.
---@param device hm.Device
---@return hm.ImageStore
function Store:resident(device)
  local held = self.held
  if not held or held.device == device or not settings.has_room(device, held:numel()) then
    return self
  end
  self.twin = self.twin or setmetatable(options.merge(self, { held = held:to(device) }), Store)
  return self.twin
end

---Each channel's mean and deviation, over an evenly spaced sample of `rows`.
---@param rows hm.Tensor
---@return hm.Tensor mean
---@return hm.Tensor deviation at least one level, so that a constant channel stays finite
function Store:statistics(rows)
  local count =
    math.min(#rows, math.max(math.floor(STATISTICS_PIXELS / self.side ^ 2), LEAST_STATISTICS_ROWS))
  local sample = rows[constructors.arange(count) * math.floor(#rows / count)]
  local mean, square = constructors.zeros(self.channels), constructors.zeros(self.channels)
  self:each_stretch(sample, function(pixels)
    -- Centring keeps the squares small, and short sums keep f32 accurate.
    local centred = (pixels:float() - 128):reshape(-1, self.side * self.channels)
    local function share(values)
      return values:mean(1):reshape(-1, self.channels):mean(1) * (#pixels / count)
    end
    mean, square = mean + share(centred), square + share(centred * centred)
  end)
  return mean + 128, (square - mean * mean):clamp(1):sqrt()
end

return Store
