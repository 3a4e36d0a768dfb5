-- ResGCN (Chen et al., 2019) as GraphCL uses it: a linear layer on the features, graph convolutions,
-- sum pooling and dense layers, each after batch norm. Despite the name, it has no skips by default.
local GraphLayer = require("halfmoon.nn.graph_layer")
local Graphs = require("halfmoon.data.graph_rows")
local hm = require("halfmoon")
local nn = hm.nn

local NORM_SHIFT = 1e-4

---Gives a layer the reference's first values: Glorot weights for a convolution.
---@param layer hm.Module
---@return hm.Module
local function started(layer)
  local norm, linear = layer.norm or layer, layer.linear
  if norm.running then
    norm.bias:detach():fill_(NORM_SHIFT)
  end
  if linear and layer.mixing ~= "none" then
    local bound = math.sqrt(6 / (linear.weight:size(1) + linear.weight:size(2)))
    linear.weight:detach():uniform_(-bound, bound)
    linear.bias:detach():zero_()
  end
  return layer
end

local ResGCN = nn.module({
  name = "ResGCN",

  init = function(self, options, input)
    local width = options.width
    self.features, self.linear_head = width, options.dense > 0
    local first =
      { mixing = "none", norm = options.input_norm, bias = options.input_norm and "none" or "after" }
    self.embed = started(GraphLayer(Graphs.node_features("resgcn", input), width, first))
    self.convolutions, self.dense = {}, {}
    for i = 1, options.depth do
      self.convolutions[i] =
        started(GraphLayer(width, width, { norm = true, bias = options.bias, residual = options.residual }))
    end
    for i = 1, options.dense do
      self.dense[i] = started(GraphLayer(width, width, { mixing = "none", norm = true }))
    end
    self.norm = options.dense > 0 and started(nn.BatchNorm(width)) or nil
    self.dropout = nn.Dropout(options.dropout)
  end,

  forward = function(self, graphs)
    local x = self.embed(#self.convolutions > 0 and graphs:features() or graphs.nodes) -- [N, width]
    for _, convolution in ipairs(self.convolutions) do
      x = convolution(x, graphs)
    end
    x = graphs:pool(x) -- [B, width]
    for _, layer in ipairs(self.dense) do
      x = layer(x)
    end
    return self.dropout(self.norm and self.norm(x) or x)
  end,
})

return hm.model({
  name = "resgcn",
  about = "graph convolutions with batch norm, as in GraphCL; the default for graphs",
  options = {
    width = 128,
    depth = 3,
    residual = false,
    dropout = 0,
    dense = 1, -- layers after pooling; with none, the classifier has a hidden layer instead
    input_norm = true, -- false gives the first layer a bias instead
    bias = "after", -- or "before" a convolution's sum over neighbours
  },
  limits = {
    width = { 1, 4096, whole = true },
    depth = { 0, 100, whole = true },
    dropout = { 0, 0.99 },
    dense = { 0, 100, whole = true },
    bias = { "after", "before" },
  },
  build = ResGCN,
})
