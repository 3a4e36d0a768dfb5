-- Philox4x32-10 (Salmon et al., 2011), on 32-bit words held in doubles.
local bit = require("bit")

local WORD = 2 ^ 32

local function multiply(a, b)
  local low, middle = a * (b % 2 ^ 16), a * math.floor(b / 2 ^ 16)
  low = low + middle % 2 ^ 16 * 2 ^ 16
  return math.floor(middle / 2 ^ 16) + math.floor(low / WORD), low % WORD
end

return function(counter, key)
  local a, b, c, d = unpack(counter)
  for round = 0, 9 do
    local high0, low0 = multiply(0xD2511F53, a)
    local high1, low1 = multiply(0xCD9E8D57, c)
    a, b = bit.bxor(high1, b, key[1] + round * 0x9E3779B9) % WORD, low1
    c, d = bit.bxor(high0, d, key[2] + round * 0xBB67AE85) % WORD, low0
  end
  return { a, b, c, d }
end
