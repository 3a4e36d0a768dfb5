-- time_views.lua PATH SIDE SECONDS: microseconds for each image, to decode it and make both views.
local C = require("halfmoon.engine.library")
local hm = require("halfmoon")
local settings = require("halfmoon.engine.settings")

local BATCH = 16

settings.with({ threads = 1 }, function()
  local set = { ["data.size"] = arg[2], ["data.memory"] = 0 } -- nothing is held, so all is decoded
  set["data.operations"], set["data.cutout"] = 3, 0.5 -- as USB has them
  local data = hm.start({ dataset = arg[1], labels = "10%", set = set, quiet = true }).data
  local rows, passes, started = hm.arange(data.training:count()), {}, C.hm_seconds()
  assert(#rows > 8 * BATCH, "with so few images, the loader would keep them all")
  repeat
    local before = C.hm_seconds()
    for _, index in ipairs(rows:split(BATCH)) do
      data:view("weak", index)
      data:view("strong", index)
    end
    passes[#passes + 1] = 1e6 * (C.hm_seconds() - before) / #rows
  until C.hm_seconds() - started >= tonumber(arg[3])
  print(hm.tensor(passes):quantile(0.5):item())
end)
