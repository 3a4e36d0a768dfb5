-- The `graph` workload: DAST past its warm-up with a five-layer residual ResGCN, on random graphs of
-- NCI1's shape.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local random = require("halfmoon.engine.random")

local NODE_LABELS = 37
local RESGCN = {
  ["model.depth"] = 5,
  ["model.residual"] = true,
  ["model.dense"] = 0,
  ["model.input_norm"] = false,
  ["model.bias"] = "before",
}

---The lines of each file of a TU set.
---@param shape table<string, integer>
---@return table<string, any[]>
local function random_set(shape)
  local graphs, nodes = 5 * math.max(shape.batch, 256), shape.nodes -- two batches of each kind
  local possible, arcs = nodes * (nodes - 1) / 2, {}
  if shape.edges > possible then
    errors.wrong_call("%d nodes have at most %d edges", nodes, possible)
  end
  for base = 0, (graphs - 1) * nodes, nodes do
    for _, pair in ipairs(random.shuffled(math.max(possible, 1), shape.edges, 0):tolist()) do
      local row = math.ceil((math.sqrt(8 * pair + 1) - 1) / 2) -- of a triangle
      arcs[#arcs + 1] = ("%d, %d"):format(base + row + 1, base + pair - row * (row - 1) / 2)
    end
  end
  return {
    A = arcs,
    graph_indicator = hm.arange(graphs):unsqueeze(2):expand(graphs, nodes):flatten():tolist(),
    graph_labels = (hm.arange(graphs) % 2):tolist(),
    node_labels = hm.randint(NODE_LABELS, { graphs * nodes }):tolist(),
  }
end

---@type hm.Workload
return {
  method = "dast",
  model = "resgcn",
  options = { nodes = 30, edges = 32, batch = 256 }, -- 94 arcs a graph, with its self-loops
  limits = {
    nodes = { 1, 4096, whole = true },
    edges = { 0, 2 ^ 16, whole = true },
    batch = { 1, 2 ^ 14, whole = true },
  },

  set = function(shape, model)
    local set = { unlabelled_batch = shape.batch, optimiser = "adam", ["data.max_degree"] = 0 }
    return options.merge(set, model == "resgcn" and RESGCN or {})
  end,

  write = function(folder, shape)
    for name, lines in pairs(random_set(shape)) do
      files.write(("%s/RANDOM_%s.txt"):format(folder, name), table.concat(lines, "\n"))
    end
    return folder
  end,
}
