-- Graphs whose nodes' features stay on a GPU. The host still makes each view, but its nodes carry only
-- their row numbers, so little has to be copied or sent.
local Graphs = require("halfmoon.data.graph_rows")
local options = require("halfmoon.util.options")

local GPU_PASS = 8 -- times as many graphs are evaluated at once
local KEEP_FEATURES = { ["node-drop"] = true, subgraph = true, ["edge-pert"] = true }

---@class hm.ResidentGraphs: hm.Rows
---@field numbered hm.Graphs on the host; a node's one feature is its row
---@field on_device hm.Tensor [N, F], the features
---@field whole hm.Graphs|false a whole part as it is on the host, for views that change features
---@field sent hm.Graphs|false
local Resident = {}

---Whatever else is asked of a batch is asked of its copy on the GPU.
function Resident:__index(key)
  if Resident[key] or key == "prefetch" then
    return Resident[key]
  end
  return Resident.uploaded(self)[key]
end

---@param numbered hm.Graphs
---@param features hm.Tensor
---@param whole? hm.Graphs
---@return hm.ResidentGraphs
local function new(numbered, features, whole)
  local fields = { numbered = numbered, on_device = features, whole = whole or false, sent = false }
  return setmetatable(options.merge(fields, { at_once = GPU_PASS * numbered.at_once }), Resident)
end

---@return hm.Graphs
function Resident:uploaded()
  if not self.sent then
    local numbers, features = self.numbered.nodes:flatten(), self.on_device
    local graphs = Graphs.new(options.merge(self.numbered, { nodes = features[numbers]:detach() }))
    self.sent = graphs:uploaded(features.device)
  end
  return self.sent --[[@as hm.Graphs]]
end

---@return integer
function Resident:count()
  return self.numbered:count()
end

---@param index hm.Tensor
---@return hm.ResidentGraphs
function Resident:select(index)
  return new(self.numbered:select(index), self.on_device)
end

---@param first integer
---@param count integer
---@return hm.ResidentGraphs
function Resident:narrow(first, count)
  return new(self.numbered:narrow(first, count), self.on_device)
end

---@param index hm.Tensor
---@param kind string
---@param strength number
---@return hm.Rows
function Resident:augment(index, kind, strength)
  if KEEP_FEATURES[kind] or strength == 0 then
    return new(self.numbered:augment(index, kind, strength), self.on_device)
  end
  return (self.whole or self:uploaded()):augment(index, kind, strength)
end

---@param list hm.ResidentGraphs[]
---@return hm.Rows
function Resident.join(list)
  local numbered = {}
  for i, graphs in ipairs(list) do
    if not rawequal(rawget(graphs, "on_device"), list[1].on_device) then
      return Graphs.join(list)
    end
    numbered[i] = graphs.numbered
  end
  return new(Graphs.join(numbered), list[1].on_device)
end

---@param whole hm.Graphs on the host
---@param numbers hm.Tensor [N, 1], f32
---@param device hm.Device
---@return hm.ResidentGraphs
return function(whole, numbers, device)
  return new(Graphs.new(options.merge(whole, { nodes = numbers })), whole.nodes:to(device), whole)
end
