-- The bytes of a WAV file with one channel of 16 bits.
local ffi = require("ffi")

---@param ... integer
---@return string
local function words(...)
  return ffi.string(ffi.new("uint32_t[?]", select("#", ...), ...), 4 * select("#", ...))
end

---@param samples integer[]
---@param rate integer
---@return string
return function(samples, rate)
  local bytes, array = 2 * #samples, ffi.new("int16_t[?]", #samples)
  for i, sample in ipairs(samples) do
    array[i - 1] = sample
  end
  -- Its size; PCM and one channel; samples and bytes a second; bytes and bits a sample.
  local format = "fmt " .. words(16, 0x10001, rate, 2 * rate, 0x100002)
  return "RIFF" .. words(36 + bytes) .. "WAVE" .. format .. "data" .. words(bytes) .. ffi.string(array, bytes)
end
