-- Prints the processor's best rate on one large product, in GFLOP/s, for race.py.
-- Usage: halfmoon peak.lua f32|bf16
local hm = require("halfmoon")

local ROWS, WIDTH = 8192, 1024
hm.configure({ device = "cpu", precision = ... })
local x, weight, least = hm.randn(ROWS, WIDTH), hm.randn(WIDTH, WIDTH), math.huge
for _ = 1, 15 do
  local start = hm.seconds()
  hm.linear(x, weight)
  least = math.min(least, hm.seconds() - start)
end
print(2e-9 * ROWS * WIDTH ^ 2 / least)
