-- A batch of graphs, its views, and the sums that models take over it.
local constructors = require("halfmoon.engine.constructors")
local engine = require("halfmoon.engine.graph")
local errors = require("halfmoon.engine.errors")
local joining = require("halfmoon.engine.tensor.shape")
local ops = require("halfmoon.engine.ops")
local random = require("halfmoon.engine.random")
local settings = require("halfmoon.engine.settings")

local NODES_AT_ONCE = 8192
local WORTHWHILE_REPEATS = 4

---Nodes that repeat a few rows, as those with only labels and degrees do.
---@class hm.NodeTable
---@field rows hm.Tensor [K, D]
---@field codes hm.Tensor [N], each node's row

---@class hm.Graphs: hm.Rows, hm.GraphTensors
local Graphs = {}
Graphs.__index = Graphs

---@param fields hm.GraphTensors
---@return hm.Graphs
function Graphs.new(fields)
  local self = setmetatable(fields, Graphs) --[[@as hm.Graphs]]
  self.at_once = math.max(1, math.floor(NODES_AT_ONCE * self:count() / math.max(#self.nodes, 1)))
  return self
end

---The number of features that a node brings to a model, which must have been given graphs.
---@param name string the model's
---@param input table
---@return integer
function Graphs.node_features(name, input)
  if not input.node_features then
    errors.wrong_call("the model '%s' is for graphs", name)
  end
  return input.node_features
end

---@return integer
function Graphs:count()
  return #self.starts - 1
end

---@param index hm.Tensor
---@return hm.Graphs
function Graphs:select(index)
  return Graphs.new(engine.view(self, index, "any", 0))
end

---@param first integer
---@param count integer
---@return hm.Graphs
function Graphs:narrow(first, count)
  return self:select(settings.on_host(constructors.arange, first, first + count - 1))
end

---@param list hm.Graphs[]
---@return hm.Graphs
function Graphs.join(list)
  local one = settings.on_host(constructors.ones, 1, "i32")
  local parts, nodes, arcs = { nodes = {}, starts = { one }, offsets = { one }, neighbours = {} }, 0, 0
  for i, graphs in ipairs(list) do
    parts.nodes[i], parts.neighbours[i] = graphs.nodes, graphs.neighbours + nodes
    parts.starts[i + 1] = graphs.starts:narrow(1, 2, graphs:count()) + nodes
    parts.offsets[i + 1] = graphs.offsets:narrow(1, 2, #graphs.nodes) + arcs
    nodes, arcs = nodes + #graphs.nodes, arcs + #graphs.neighbours
  end
  local joined = {}
  for _, field in ipairs(engine.FIELDS) do
    joined[field] = joining.cat(parts[field])
  end
  return Graphs.new(joined)
end

---The graphs at `index`, each changed by a bundled augmentation.
---@param index hm.Tensor
---@param kind string
---@param strength number
---@return hm.Graphs
function Graphs:augment(index, kind, strength)
  return Graphs.new(engine.view(self, index, kind, strength, random.next_draw()))
end

---The graphs with only the nodes in `mask`, and the edges among them.
---@param mask hm.Tensor [N]
---@return hm.Graphs
function Graphs:keep(mask)
  return Graphs.new(engine.keep(self, mask))
end

---Views and joins are made on the host, and a batch moves when it reaches the model.
---@param device hm.Device
---@return hm.Graphs
function Graphs:uploaded(device)
  local fields, is_there = {}, true
  for _, field in ipairs(engine.FIELDS) do
    fields[field], is_there = self[field]:to(device), is_there and self[field].device == device
  end
  return is_there and self or Graphs.new(fields)
end

---@param device hm.Device
---@return hm.Rows
---@return hm.Device
function Graphs:resident(device)
  if device == "cpu" or #self.nodes > 2 ^ 24 or not settings.has_room(device, 4 * self.nodes:numel()) then
    return self, "cpu"
  end
  local numbers = settings.on_host(constructors.arange, #self.nodes):float():unsqueeze(2) -- exact to 2^24
  return require("halfmoon.data.graph_resident")(self, numbers, device), "cpu"
end

---@param offsets hm.Tensor
---@return hm.Tensor
local function lengths(offsets)
  return offsets:narrow(1, 2, #offsets - 1) - offsets:narrow(1, 1, #offsets - 1)
end

---@return hm.Tensor [B], each graph's number of nodes
function Graphs:sizes()
  return lengths(self.starts)
end

---@return hm.Tensor [N]
function Graphs:degrees()
  return lengths(self.offsets)
end

---The nodes' features for a GraphLayer, which then does its product once for each different row.
---@return hm.Tensor|hm.NodeTable
function Graphs:features()
  local nodes = self.nodes
  local firsts, codes = engine.distinct(nodes, math.floor(#nodes / WORTHWHILE_REPEATS))
  return firsts and not nodes.requires_grad and { rows = nodes:index_select(1, firsts), codes = codes }
    or nodes
end

---@param x hm.Tensor [N, D]
---@return hm.Tensor [N, D], the sum over each node's neighbours
function Graphs:aggregate(x)
  return ops.sparse_sum(x, self.offsets, self.neighbours)
end

---@param x hm.Tensor [N, D]
---@return hm.Tensor [B, D], the sum over each graph's nodes
function Graphs:pool(x)
  return ops.sparse_sum(x, self.starts)
end

---@param x hm.Tensor [B, D]
---@return hm.Tensor [N, D], each graph's row for each of its nodes
function Graphs:spread(x)
  return ops.sparse_spread(x, self.starts, nil, #self.nodes)
end

---What a user's view returned, as a batch that can stand for this one. Nodes and edges may change.
---@param changed any
---@return hm.Graphs? batch
---@return string? wanted what it should have been
function Graphs:accept(changed)
  local fields = {}
  for _, field in ipairs(engine.FIELDS) do
    fields[field] = type(changed) == "table" and changed[field] or nil
  end
  local fault = engine.fault(fields)
  if fault then
    return nil, "a batch of graphs, but " .. fault
  elseif #fields.starts ~= #self.starts or fields.nodes:size(2) ~= self.nodes:size(2) then
    local message = "%d graphs with %d features a node, got %d with %d"
    return nil, message:format(self:count(), self.nodes:size(2), #fields.starts - 1, fields.nodes:size(2))
  end
  fields.nodes = fields.nodes:float()
  return Graphs.new(fields)
end

return Graphs
