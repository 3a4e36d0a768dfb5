-- Rows of frozen features.
local joining = require("halfmoon.engine.tensor.shape")

---@class hm.FeatureRows: hm.Rows
---@field features hm.Tensor [B, D]
local Rows = {}
Rows.__index = Rows

---@param features hm.Tensor
---@return hm.FeatureRows
function Rows.new(features)
  return setmetatable({ features = features }, Rows)
end

---@param device hm.Device
---@return hm.FeatureRows
function Rows:resident(device)
  return Rows.new(self.features:to(device))
end

---@return integer
function Rows:count()
  return #self.features
end

---@param first integer
---@param count integer
---@return hm.FeatureRows
function Rows:narrow(first, count)
  return Rows.new(self.features:narrow(1, first, count))
end

---@param index hm.Tensor
---@return hm.FeatureRows
function Rows:select(index)
  return Rows.new(self.features:index_select(1, index))
end

---@param list hm.FeatureRows[]
---@return hm.FeatureRows
function Rows.join(list)
  local parts = {}
  for i, rows in ipairs(list) do
    parts[i] = rows.features
  end
  return Rows.new(joining.cat(parts))
end

return Rows
