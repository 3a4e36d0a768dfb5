-- Rows of sounds. Stored rows are only row numbers. A batch makes its spectrograms or its waves when
-- they are first read, so a model pays for the form that it uses.
local Clips = require("halfmoon.engine.clips")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local joining = require("halfmoon.engine.tensor.shape")
local options = require("halfmoon.util.options")
local random = require("halfmoon.engine.random")
local settings = require("halfmoon.engine.settings")

local SAMPLES_AT_ONCE = 2 ^ 19

---@alias hm.SoundForm "mel"|"wave"

---@class hm.SoundBatch: hm.Rows
---@field mel hm.Tensor f32 [B, frames, bands]
---@field wave hm.Tensor f32 [B, samples]
---@field window table<string, number> `samples`, `frames`, `bands` and `range`
---@field size integer
---@field make fun(form: hm.SoundForm): hm.Tensor
local Batch = {}

function Batch:__index(key)
  if key == "mel" or key == "wave" then
    self[key] = self.make(key):detach() -- which outlives a module's call
    return self[key]
  end
  return Batch[key]
end

---@param window table<string, number>
---@param size integer
---@param make fun(form: hm.SoundForm): hm.Tensor
---@return hm.SoundBatch
local function batch(window, size, make)
  return setmetatable({ window = window, size = size, make = make }, Batch)
end

---@return integer
function Batch:count()
  return self.size
end

---@param first integer
---@param count integer
---@return hm.SoundBatch
function Batch:narrow(first, count)
  return batch(self.window, count, function(form)
    return self[form]:narrow(1, first, count)
  end)
end

---@param index hm.Tensor
---@return hm.SoundBatch
function Batch:select(index)
  return batch(self.window, #index, function(form)
    return self[form]:index_select(1, index)
  end)
end

---@param list hm.SoundBatch[]
---@return hm.SoundBatch
function Batch.join(list)
  local size = 0
  for _, rows in ipairs(list) do
    size = size + rows:count()
  end
  return batch(list[1].window, size, function(form)
    local parts = {}
    for i, rows in ipairs(list) do
      parts[i] = rows[form]
    end
    return joining.cat(parts)
  end)
end

---What a user's view returned: a batch, or a table with either form.
---@param changed any
---@return hm.SoundBatch? rows
---@return string? wanted
function Batch:accept(changed)
  local window, is_batch = self.window, getmetatable(changed) == Batch
  local shapes = { mel = { self.size, window.frames, window.bands }, wave = { self.size, window.samples } }
  local wanted = ("rows whose 'mel' has shape [%d, %d, %d], or whose 'wave' has shape [%d, %d]"):format(
    self.size,
    window.frames,
    window.bands,
    self.size,
    window.samples
  )
  local accepted = batch(window, self.size, function(form)
    return errors.raise("the model reads '%s', which a view of yours did not return", form) --[[@as any]]
  end)
  local given = 0
  for form, shape in pairs(type(changed) == "table" and shapes or {}) do
    local value = rawget(changed, form)
    if value ~= nil and not (handles.is_tensor(value) and value:has_shape(shape)) then
      return nil, wanted
    end
    accepted[form], given = value and value:float(), given + (value and 1 or 0)
  end
  return given > 0 and accepted or is_batch and changed.size == self.size and changed or nil, wanted
end

---@class hm.StoredSounds: hm.Rows
---@field clips hm.Clips
---@field rows hm.Tensor in `clips`, on the host
---@field window table<string, number>
---@field device hm.Device of its batches
local Stored = { join = Batch.join }

function Stored:__index(key)
  return (key == "mel" or key == "wave") and self:view()[key] or Stored[key]
end

---@param clips hm.Clips
---@param rows hm.Tensor
---@param window table<string, number>
---@param device hm.Device
---@return hm.StoredSounds
function Stored.new(clips, rows, window, device)
  local at_once = math.max(math.floor(SAMPLES_AT_ONCE / window.samples), 1)
  return setmetatable(
    { clips = clips, rows = rows, window = window, device = device, at_once = at_once },
    Stored
  )
end

---The clips stay on the host, and each batch is sent over.
---@param device hm.Device
---@return hm.StoredSounds
---@return hm.Device
function Stored:resident(device)
  return Stored.new(self.clips, self.rows, self.window, device), "cpu"
end

---@return integer
function Stored:count()
  return #self.rows
end

---@param index hm.Tensor
---@return hm.StoredSounds
function Stored:select(index)
  return Stored.new(self.clips, self.rows:index_select(1, index:to("cpu")), self.window, self.device)
end

---@param first integer
---@param count integer
---@return hm.SoundBatch
function Stored:narrow(first, count)
  return Stored.new(self.clips, self.rows:narrow(1, first, count), self.window, self.device):view()
end

---All these rows as a batch, augmented from the current random stream if `how` is given.
---@param how? table<string, number> the ranges of hm_clip_view
---@return hm.SoundBatch
function Stored:view(how)
  local shape = { #self.rows, Clips.DRAWS }
  local draws = how and settings.on_host(random.rand, shape)
    or settings.on_host(constructors.full, shape, 0.5)
  return batch(self.window, #self.rows, function(form)
    return self.clips:view(form, self.rows, draws, options.merge(self.window, how)):to(self.device)
  end)
end

return Stored
