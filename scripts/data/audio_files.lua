-- Which files are sounds, going by their names.
local options = require("halfmoon.util.options")

local READ = options.keys("wav wave flac ogg oga opus mp3 aif aiff aifc au caf w64")
local NOT_READ = options.keys("aac amr m4a mp4 webm wma")
local IMAGES = options.keys("png jpg jpeg")

local audio_files = {}

---@param name string
---@return string?
local function extension(name)
  return name:lower():match("%.(%w+)$")
end

---Whether there are sounds, and no more images than those: either may come with a few of the other.
---@param listed string[]
---@return boolean
function audio_files.predominate(listed)
  local sounds, images = 0, 0
  for _, name in ipairs(listed) do
    local kind = extension(name)
    sounds, images = sounds + ((READ[kind] or NOT_READ[kind]) and 1 or 0), images + (IMAGES[kind] and 1 or 0)
  end
  return sounds > 0 and sounds >= images
end

---@param bundles hm.Bundle[]
---@return hm.ClipFile[] sounds
---@return string? unread a remark on sounds of other formats
function audio_files.find(bundles)
  local sounds, others = {}, {}
  for _, bundle in ipairs(bundles) do
    for index, name in ipairs(bundle.names) do
      sounds[#sounds + 1] = READ[extension(name)] and { bundle = bundle, index = index, name = name } or nil
      others[#others + 1] = NOT_READ[extension(name)] and name or nil
    end
  end
  local remark = "%d of its files, such as %s, must first be converted to WAV, FLAC, Ogg or MP3"
  return sounds, others[1] and remark:format(#others, others[1])
end

return audio_files
