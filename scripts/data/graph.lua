-- Graphs as a modality: a TU set's classes, its notes, and the views.
local engine = require("halfmoon.engine.graph")
local copy_notes = require("halfmoon.data.copy_notes")
local errors = require("halfmoon.engine.errors")
local features = require("halfmoon.data.graph_features")
local Graphs = require("halfmoon.data.graph_rows")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local statistics = require("halfmoon.engine.statistics")

local KINDS = names.sorted(engine.VIEWS)

local modality = {
  model = "resgcn",
  epoch = 100,
  defaults = { epochs = 2, batch = 64, unlabelled_batch = 128, lr = 5e-3, evaluations = 10 },
  options = {
    -- The share of nodes or edges that each view changes, and how.
    weak = 0,
    strong = 0.2,
    tta = 0.1,
    weak_kind = "node-drop",
    strong_kind = "node-drop",
    tta_kind = "node-drop",
    attributes = true,
    max_degree = 100, -- higher degrees share a one-hot column; 0 leaves degrees out
    clip = 100, -- standardised numbers stop here
  },
  limits = {
    weak = { 0, 1 },
    strong = { 0, 1 },
    tta = { 0, 1 },
    weak_kind = KINDS,
    strong_kind = KINDS,
    tta_kind = KINDS,
    max_degree = { 0, 4096, whole = true },
    clip = { 0.001 },
  },
}

---How this copy differs from the published set, if it does.
---@param descriptor table
---@param counts table<string, integer>
---@param digest string
---@return string?
local function difference(descriptor, counts, digest)
  for _, what in ipairs({ "graphs", "nodes", "edges" }) do
    if descriptor[what] and descriptor[what] ~= counts[what] then
      return ("it has %d %s, and the whole set %d"):format(counts[what], what, descriptor[what])
    end
  end
  return descriptor.digest and descriptor.digest ~= digest and "its checksum differs" or nil
end

---What was found in a user's own set, and what was mended.
---@param place string
---@param set hm.GraphSet
---@param counts table<string, integer>
---@return string[]
local function remarks_on(place, set, counts)
  local found = "%s: %d graphs (%d labelled) of %d classes, %d nodes, %d edges; "
    .. "a node has %d labels and %d attributes"
  local attributes = set.graphs.nodes:size(2) - set.label_columns
  local graphs, labelled, nodes, edges = counts.graphs, counts.labelled, counts.nodes, counts.edges
  local remarks =
    { found:format(place, graphs, labelled, #set.classes, nodes, edges, set.label_columns, attributes) }
  for _, mended in ipairs({
    { set.self_loops, "%s: left out %d self-loops" },
    { set.repeats, "%s: left out %d repeated arcs" },
    { set.one_way, "%s: added the reverse of %d arcs" },
  }) do
    remarks[#remarks + 1] = mended[1] > 0 and mended[2]:format(place, mended[1]) or nil
  end
  return remarks
end

---@param graphs hm.Graphs
---@return string[]
local function sizes_in_words(graphs)
  local texts = graphs:sizes():tolist()
  local arcs = graphs:pool(graphs:degrees():unsqueeze(2)):flatten():tolist()
  for i, nodes in ipairs(texts) do
    texts[i] = ("nodes=%d, edges=%d"):format(nodes, arcs[i] / 2)
  end
  return texts
end

---@param choice hm.DataChoice
---@param paths string[]
---@return hm.Source
function modality.read(choice, paths)
  local place = paths[1]
  if #paths > 1 then
    errors.raise(
      "data set '%s': a graph set is one folder or archive, but `files` lists %d",
      choice.name,
      #paths
    )
  elseif choice.label then
    errors.wrong_call("%s is a graph set, and --label is for tables", place)
  end
  local set = engine.read(place, choice.encoding)
  local graphs, classes = Graphs.new(set.graphs), set.classes:tolist()
  local counts = { graphs = graphs:count(), nodes = #graphs.nodes, edges = #graphs.neighbours / 2 }
  counts.labelled = set.labels:bool():sum():item()
  if #classes < 2 or #classes > counts.labelled / 3 then
    local message = "%s: the graph labels have %d different values in %d graphs; "
      .. "they need at least 2 classes, with 3 graphs a class on average"
    errors.raise(message, place, #classes, counts.labelled)
  end
  for i, value in ipairs(classes) do
    classes[i] = ("%d"):format(value)
  end

  local digest =
    statistics.digest({ graphs.nodes, graphs.starts, graphs.offsets, graphs.neighbours, set.labels })
  local differs = difference(choice.descriptor, counts, digest)
  return {
    name = choice.name,
    labels = set.labels,
    classes = classes,
    metric = "accuracy",
    notes = copy_notes(choice.name, differs),
    remarks = choice.path and remarks_on(place, set, counts) or {},
    digest = digest,
    describe = function(rows)
      return sizes_in_words(graphs:select(rows))
    end,
    encode = function(training, chosen)
      local nodes = features(graphs, set.label_columns, training, chosen)
      return Graphs.new(options.merge(graphs, { nodes = nodes })), { node_features = nodes:size(2) }
    end,
  }
end

---@param chosen table<string, any>
---@return table<string, function>
function modality.views(chosen)
  local views = {}
  function views.plain(graphs, index)
    return graphs:select(index)
  end
  for _, name in ipairs({ "weak", "strong", "tta" }) do
    local kind, strength = chosen[name .. "_kind"], chosen[name]
    views[name] = function(graphs, index)
      return graphs:augment(index, kind, strength)
    end
  end
  return views
end

return modality
