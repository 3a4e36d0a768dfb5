-- A class for each sample of the pool, and how many samples hold each class. An update costs the
-- size of the batch, not of the pool.
local constructors = require("halfmoon.engine.constructors")

---@class hm.Tally
---@field held hm.Tensor [pool + 1], 0 for none; the last place takes the writes that are not wanted
---@field totals hm.Tensor [1 + K], none first
local Tally = {}
Tally.__index = Tally

---@param pool integer
---@param classes integer
---@return hm.Tally
function Tally.new(pool, classes)
  local totals = constructors.zeros(classes + 1, "i32")
  totals[1]:fill_(pool)
  return setmetatable({ held = constructors.zeros(pool + 1, "i32"), totals = totals }, Tally)
end

---Overwrites the class of the `chosen` rows.
---@param index hm.Tensor [B]
---@param label hm.Tensor [B]
---@param chosen hm.Tensor [B], a mask
function Tally:record(index, label, chosen)
  local place, order = index:where(chosen, #self.held), constructors.arange(#index)
  local before = self.held[place]
  -- A batch that spans two shuffles may hold a sample twice. The last write wins, and alone counts.
  local counted = self.held:index_copy_(1, place, order)[place]:eq(order):logical_and(chosen):int()
  self.held:index_copy_(1, place, label)
  self.totals:index_add_(1, before + 1, counted * -1):index_add_(1, label + 1, counted)
end

---@return hm.Tensor per_class [K]
---@return hm.Tensor without_class [1]
function Tally:counts()
  return self.totals:narrow(1, 2, #self.totals - 1), self.totals:narrow(1, 1, 1)
end

return Tally
