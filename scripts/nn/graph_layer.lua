-- A layer of a graph network: relu(M norm(x) W^T + b), where M mixes each node with its neighbours.
local errors = require("halfmoon.engine.errors")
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

---Call it on x [N, inputs] and, unless `mixing` is "none", the batch of graphs.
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
    local norm, edges = self.norm or {}, self.mixing ~= "none" and graphs or {}
    -- stylua: ignore
    return ops.graph_layer(
      x, self.linear.weight, self.linear.bias, norm.weight, norm.bias, norm.running,
      edges.starts, edges.offsets, edges.neighbours, MIXINGS[self.mixing], self.residual, self.bias_first,
      unpack(self.norm and { norm:attributes() } or {})
    )
  end,
})
