-- The features of nodes, as in GraphCL. Every statistic comes from the training graphs alone.
local constructors = require("halfmoon.engine.constructors")
local joining = require("halfmoon.engine.tensor.shape")

---A column for each label that a training node has; any other label is all zeros.
---@param ranks hm.Tensor [N]
---@param training hm.Tensor the training graphs' nodes
---@return hm.Tensor
local function one_hot(ranks, training)
  return ranks:unsqueeze(2):eq(ranks[training]:int():bincount():nonzero():reshape(1, -1))
end

---@param values hm.Tensor [N, n]
---@param training hm.Tensor
---@param clip number
---@return hm.Tensor
local function standardised(values, training, clip)
  local seen = values[training]
  local spread = seen:std(1, false)
  local varies = seen:amax(1):gt(seen:amin(1)):logical_and(spread:gt(0))
  return ((values - seen:mean(1)) / spread):where(varies:expand_as(values), 0):clamp(-clip, clip)
end

---[one-hot labels, attributes (or 1 if there is neither), degree, one-hot degree]
---@param graphs hm.Graphs as read
---@param label_columns integer
---@param training_graphs hm.Tensor
---@param chosen table<string, any>
---@return hm.Tensor [N, F]
return function(graphs, label_columns, training_graphs, chosen)
  local raw, parts = graphs.nodes, {}
  local in_training = constructors.zeros(graphs:count(), 1):index_fill_(1, training_graphs, 1)
  local training = graphs:spread(in_training):flatten():nonzero():flatten()
  for column = 1, label_columns do
    parts[column] = one_hot(raw:select(2, column), training)
  end
  local attributes = chosen.attributes and raw:size(2) - label_columns or 0
  if attributes > 0 then
    parts[#parts + 1] = standardised(raw:narrow(2, label_columns + 1, attributes), training, chosen.clip)
  end
  parts[1] = parts[1] or constructors.ones(#raw, 1)
  if chosen.max_degree > 0 then
    local degrees = graphs:degrees():unsqueeze(2)
    local most = math.min(chosen.max_degree, degrees[training]:max():item())
    parts[#parts + 1] = standardised(degrees:float(), training, chosen.clip)
    parts[#parts + 1] = degrees:clamp(0, most):eq(constructors.arange(0, most):reshape(1, -1))
  end
  return joining.cat(parts, 2):float()
end
