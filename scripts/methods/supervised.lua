-- Cross-entropy on the weak view of the labelled rows, and nothing else.
local hm = require("halfmoon")

local supervised = { name = "supervised", about = "the labelled rows alone" }

---@param model hm.Network
---@param batch hm.Batch
---@return hm.Tensor
function supervised.loss(_, model, batch)
  return hm.cross_entropy(model(batch.x), batch.y):mean()
end

return hm.method(supervised)
