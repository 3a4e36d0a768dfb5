-- Learning-rate schedules: the share of the full rate, given the share of the run that is done.

---@type table<string, fun(done: number): number>
local schedules = {}

function schedules.constant()
  return 1
end

function schedules.linear(done)
  return 1 - done
end

function schedules.cosine(done)
  return (1 + math.cos(math.pi * done)) / 2
end

-- Sohn et al. (2020): it ends at a fifth of the rate.
function schedules.fixmatch(done)
  return math.cos(7 * math.pi * done / 16)
end

return schedules
