-- The engine's graph reader and views.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")

---B graphs in compressed sparse rows. Their N nodes are numbered from 1, graph after graph.
---@class hm.GraphTensors
---@field nodes hm.Tensor [N, F]
---@field starts hm.Tensor [B + 1], each graph's first node
---@field offsets hm.Tensor [N + 1], each node's first arc
---@field neighbours hm.Tensor [E], the node that each arc leads to

---@class hm.GraphSet
---@field graphs hm.GraphTensors a node's row holds the ranks of its labels, then its attributes
---@field label_columns integer
---@field labels hm.Tensor [B], 0 for none
---@field classes hm.Tensor [K], as written
---@field self_loops integer
---@field repeats integer
---@field one_way integer

local graph = {}

graph.FIELDS = { "nodes", "starts", "offsets", "neighbours" }
graph.VIEWS = {
  ["node-drop"] = C.HM_NODE_DROP,
  subgraph = C.HM_SUBGRAPH,
  ["edge-pert"] = C.HM_EDGE_PERT,
  ["attr-mask"] = C.HM_ATTR_MASK,
  any = C.HM_ANY_GRAPH_VIEW,
}

local lent = {} -- keeps copies alive while C reads them

---@param graphs hm.GraphTensors
---@return ffi.cdata*
local function borrowed(graphs)
  local struct = ffi.new("hm_graphs")
  for _, field in ipairs(graph.FIELDS) do
    lent[field] = graphs[field].device ~= "cpu" and handles.on_host(graphs[field]) or nil
    struct[field] = handles.pointer(lent[field] or graphs[field])
  end
  return struct
end

---@param struct any
---@return hm.GraphTensors
local function owned(struct)
  local graphs = {}
  for _, field in ipairs(graph.FIELDS) do
    graphs[field] = handles.own(struct[field])
  end
  return graphs
end

---@param path string a TU set's folder or archive
---@param encoding? string
---@return hm.GraphSet
function graph.read(path, encoding)
  ---@type any
  local set = ffi.new("hm_graph_set")
  errors.check(C.hm_graph_set_read(path, encoding, set))
  return {
    graphs = owned(set.graphs),
    label_columns = set.label_columns,
    labels = handles.own(set.labels),
    classes = handles.own(set.classes),
    self_loops = set.self_loops,
    repeats = set.repeats,
    one_way = set.one_way,
  }
end

---What is wrong with the tensors, if anything.
---@param graphs hm.GraphTensors
---@return string?
function graph.fault(graphs)
  for _, field in ipairs(graph.FIELDS) do
    if not handles.is_tensor(graphs[field]) then
      return ("'%s' must be a tensor, got %s"):format(field, type(graphs[field]))
    end
  end
  return not C.hm_graphs_check(borrowed(graphs)) and ffi.string(C.hm_error()) or nil
end

---@param graphs hm.GraphTensors
---@param index hm.Tensor
---@param kind string
---@param strength number
---@param ... number the stream's key, step and draw, and the first graph's position; 0 by default
---@return hm.GraphTensors
function graph.view(graphs, index, kind, strength, ...)
  local view = ffi.new("hm_graph_view", { names.pick("graph view", graph.VIEWS, kind), strength, ... })
  local result = ffi.new("hm_graphs")
  errors.check(C.hm_graphs_view(borrowed(graphs), handles.pointer(handles.on_host(index)), view, result))
  return owned(result)
end

---@param graphs hm.GraphTensors
---@param mask hm.Tensor [N]
---@return hm.GraphTensors
function graph.keep(graphs, mask)
  local result = ffi.new("hm_graphs")
  errors.check(C.hm_graphs_keep(borrowed(graphs), handles.pointer(handles.on_host(mask)), result))
  return owned(result)
end

---The different rows of a matrix on the CPU, unless there are more than `most`.
---@param x hm.Tensor [N, F]
---@param most integer
---@return hm.Tensor? firsts [K], where each first appears
---@return hm.Tensor? codes [N], which of them each row is
function graph.distinct(x, most)
  ---@type any
  local found = ffi.new("hm_distinct")
  errors.check(C.hm_distinct_rows(handles.pointer(x), most, found))
  if found.codes ~= nil then
    return handles.result(found.firsts), handles.result(found.codes)
  end
end

return graph
