-- Making small TU sets and batches of graphs, for the specs.
local engine = require("halfmoon.engine.graph")
local Graphs = require("halfmoon.data.graph_rows")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local support = require("tests.support")

local graphs = {}

-- A path of three nodes, a pair beside an isolated node, one node, and a triangle.
graphs.FILES = {
  A = "1, 2\n2, 1\n2, 3\n3, 2\n4, 6\n6, 4\n8, 9\n9, 8\n9, 10\n10, 9\n8, 10\n10, 8\n",
  graph_indicator = "1\n1\n1\n2\n2\n2\n3\n4\n4\n4\n",
  graph_labels = "1\n-1\n-1\n1\n",
  node_labels = "0\n7\n0\n2\n2\n7\n0\n0\n0\n2\n",
  node_attributes = ("0.5, -1\n2.25, 1e3\n"):rep(5),
}

-- Writes each file that is not `false`, as T_KIND.txt, and returns the folder.
function graphs.save(contents, folder)
  folder = folder or support.temporary_folder()
  for kind, text in pairs(contents) do
    if text then
      support.write(("%s/T_%s.txt"):format(folder, kind), text)
    end
  end
  return folder
end

-- The folder of FILES with some changes.
function graphs.changed(changes)
  return graphs.save(options.merge(graphs.FILES, changes))
end

-- The files of a set whose graph g has the nodes 1..size and the edges that `describe(g)` returns.
local function files_of(count, describe)
  local arcs, indicator, labels, node_labels = {}, {}, {}, {}
  for g = 1, count do
    local size, edges = describe(g)
    for _, edge in ipairs(edges) do
      arcs[#arcs + 1] = ("%d, %d"):format(#indicator + edge[1], #indicator + edge[2])
    end
    for node = 1, size do
      indicator[#indicator + 1], node_labels[#indicator + 1] = g, (node * g + node) % 3
    end
    labels[g] = g % 2
  end
  local files = { A = arcs, graph_indicator = indicator, graph_labels = labels, node_labels = node_labels }
  for kind, lines in pairs(files) do
    files[kind] = table.concat(lines, "\n")
  end
  return files
end

-- The folder of a set of stars, of class "0", and paths, of class "1".
function graphs.stars_and_paths(count)
  local draw = support.generator(count)
  return graphs.save(files_of(count, function(g)
    local size, edges = 5 + draw(6), {}
    for node = 2, size do
      edges[node - 1] = { g % 2 == 0 and 1 or node - 1, node }
    end
    return size, edges
  end))
end

-- A batch from one node to 40, and from no edges to all of them. Node n has the features (n, n % 5).
function graphs.random(count)
  local draw = support.generator(count)
  local read = engine.read(graphs.save(files_of(count, function(g)
    local size, chance, edges = g <= 2 and g or draw(40), ({ 0, 5, 15, 50, 100 })[g % 5 + 1], {}
    for i = 1, size do
      for j = 1, i - 1 do
        edges[#edges + 1] = draw(100) <= chance and { i, j } or nil
      end
    end
    return size, edges
  end))).graphs
  local number = hm.arange(#read.nodes)
  read.nodes = hm.stack({ number, number % 5 }, 2):float()
  return Graphs.new(read)
end

return graphs
