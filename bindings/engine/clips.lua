-- The engine's sets of sounds.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")

---@class hm.ClipFile
---@field bundle hm.Bundle
---@field index integer
---@field name string

---@class hm.Clips
---@field private handle ffi.cdata*
---@field rate integer
---@field bands integer
local Clips = { DRAWS = C.HM_CLIP_DRAWS }
Clips.__index = Clips

---@param files hm.ClipFile[]
---@param format { rate: integer, bands: integer, held_bytes: number }
---@return hm.Clips
function Clips.load(files, format)
  local bundles, indices = ffi.new("hm_bundle *[?]", #files), ffi.new("int[?]", #files)
  for i, file in ipairs(files) do
    bundles[i - 1], indices[i - 1] = file.bundle.handle, file.index
  end
  local handle = errors.check(C.hm_clips_load(bundles, indices, #files, ffi.new("hm_clip_format", format)))
  local self = { handle = ffi.gc(handle, C.hm_clips_release), rate = format.rate, bands = format.bands }
  return setmetatable(self, Clips)
end

---@param row integer
---@return number seconds
---@return string digest of its file
function Clips:facts(row)
  local facts = C.hm_clips_get_facts(self.handle, row)
  if facts == nil then
    errors.raise("there is no clip %s", row)
  end
  ---@cast facts any
  return facts.samples / self.rate, ffi.string(facts.digest)
end

---@param form "mel"|"wave"
---@param rows hm.Tensor [B]
---@param draws hm.Tensor [B, DRAWS]
---@param view table<string, number> the fields of hm_clip_view
---@return hm.Tensor on the host: [B, frames, bands] or [B, samples]
function Clips:view(form, rows, draws, view)
  local render, how = form == "mel" and C.hm_clips_mel or C.hm_clips_wave, ffi.new("hm_clip_view", view)
  return handles.result(render(self.handle, handles.pointer(rows), handles.pointer(draws), how))
end

return Clips
