-- A layer of a graph network: relu(M norm(x) W^T + b), where M mixes each node with its neighbours.
local errors = require("halfmoon.engine.errors")
local joining = require("halfmoon.engine.tensor.shape")
local layers = require("halfmoon.nn.layers")
local module = require("halfmoon.nn.module")
local ops = require("halfmoon.engine.ops")
local options = require("halfmoon.util.options")
local BatchNorm = require("halfmoon.nn.batch_norm").BatchNorm

local MIXINGS = { none = 0, sum = 1, symmetric = 2 }
local DEFAULTS = { mixing = "symmetric", norm = false, bias = "after", residual = false }
local LIMITS = { mixing = { "none", "sum", "symmetric" }, bias = { "none", "before", "after" } }

---@class hm.GraphLayerOptions
---@field mixing? "none"|"sum"|"symmetric" M is I, A + I, or D^-1/2 (A + I) D^-1/2
---@field norm? boolean batch norm comes first
---@field bias? "none"|"before"|"after" the mixing
---@field residual? boolean x is added to the result

---Batch norm of the nodes' rows, in which a row counts once for each node that has it.
---@param norm hm.Module
---@param x hm.NodeTable
---@return hm.Tensor [K, D]
local function normalised(norm, x)
  local training, momentum, eps = norm:attributes()
  if not training then
    return norm(x.rows)
  end
  local nodes = #x.codes
  local share = (x.codes:bincount(#x.rows) / nodes):unsqueeze(2)
  local mean = (x.rows * share):sum(1)
  local centred = x.rows - mean
  local variance = (centred * centred * share):sum(1)
  local unbiased = variance:detach() * (nodes / math.max(nodes - 1, 1))
  norm.running:lerp_(joining.stack({ mean:detach(), unbiased }), momentum)
  return centred * (norm.weight / (variance + eps):sqrt()) + norm.bias
end

---The layer on nodes that repeat a few rows. They still do afterwards, unless they are mixed.
---@param self hm.Module
---@param x hm.NodeTable
---@param graphs hm.Graphs
---@return hm.Tensor|hm.NodeTable
local function on_table(self, x, graphs)
  local linear, early = self.linear, self.bias_first or self.mixing == "none"
  local h =
    ops.linear(self.norm and normalised(self.norm, x) or x.rows, linear.weight, early and linear.bias or nil)
  local late, skip = not early and linear.bias or nil, self.residual and x.rows or nil
  if self.mixing == "none" then
    return { rows = skip and skip + h:relu() or h:relu(), codes = x.codes }
  end
  return ops.graph_lookup(h, x.codes, graphs.offsets, graphs.neighbours, late, skip, MIXINGS[self.mixing])
end

---Call it on x [N, inputs] or `graphs:features()` and, unless `mixing` is "none", the batch of graphs.
---@type fun(inputs: integer, outputs: integer, options?: hm.GraphLayerOptions): hm.Module
return module.define({
  name = "GraphLayer",

  init = function(self, inputs, outputs, given)
    local chosen = options.resolve(DEFAULTS, given, LIMITS)
    self.linear = layers.Linear(inputs, outputs, { bias = chosen.bias ~= "none" })
    self.norm = chosen.norm and BatchNorm(inputs) or nil
    self.mixing, self.residual, self.bias_first = chosen.mixing, chosen.residual, chosen.bias == "before"
  end,

  forward = function(self, x, graphs)
    if self.mixing ~= "none" then
      errors.expect("GraphLayer: the batch of graphs", graphs, "table")
    end
    if type(x) == "table" and rawget(x, "codes") then
      return on_table(self, x, graphs)
    end
    local norm, edges = self.norm or {}, self.mixing ~= "none" and graphs or {}
    -- stylua: ignore
    return ops.graph_layer(
      x, self.linear.weight, self.linear.bias, norm.weight, norm.bias, norm.running,
      edges.starts, edges.offsets, edges.neighbours, MIXINGS[self.mixing], self.residual, self.bias_first,
      unpack(self.norm and { norm:attributes() } or {})
    )
  end,
})
