-- Properties of the four views, on graphs from one node to 40 and from empty to complete.
local engine = require("halfmoon.engine.graph")
local graphs = require("tests.data.graphs")
local hm = require("halfmoon")
local random = require("halfmoon.engine.random")
local support = require("tests.support")

local COUNT, KINDS = 40, { "node-drop", "subgraph", "edge-pert", "attr-mask" }
local batch = graphs.random(COUNT)

-- Each graph as its nodes' features and its arcs, `joined[i][j]`, with nodes counted within it.
local function unpacked(rows)
  assert.is_nil(engine.fault(rows))
  local nodes, starts = rows.nodes:tolist(), rows.starts:tolist()
  local offsets, neighbours, list = rows.offsets:tolist(), rows.neighbours:tolist(), {}
  for g = 1, rows:count() do
    local base, joined = starts[g] - 1, {}
    for i = 1, starts[g + 1] - starts[g] do
      joined[i] = {}
      for arc = offsets[base + i], offsets[base + i + 1] - 1 do
        local j = neighbours[arc] - base
        assert(j ~= i and not joined[i][j], "a loop or a repeated arc")
        joined[i][j] = true
      end
    end
    local edges = (offsets[starts[g + 1]] - offsets[starts[g]]) / 2
    list[g] = { nodes = { unpack(nodes, base + 1, base + #joined) }, joined = joined, edges = edges }
  end
  return list
end

local function view(kind, strength, index, seed)
  return random.with(seed or 1, "view", 1, batch.augment, batch, index or hm.arange(COUNT), kind, strength)
end

local originals = unpacked(batch)

-- Calls check(old, new, share) for each graph at several strengths; share(n) is floor(strength n).
local function for_each(kind, check)
  for _, percent in ipairs({ 10, 29, 50, 100 }) do
    for g, new in ipairs(unpacked(view(kind, percent / 100, nil, percent))) do
      check(originals[g], new, function(n)
        return math.floor(percent * n / 100)
      end, percent)
    end
  end
end

-- Asserts that `new` is an induced subgraph, and returns the set of nodes that it keeps.
local function induced(old, new)
  local kept, was = {}, {}
  for i, features in ipairs(new.nodes) do
    was[i] = features[1] - old.nodes[1][1] + 1
    assert(was[i] > (was[i - 1] or 0) and features[2] == old.nodes[was[i]][2])
    kept[was[i]] = true
    for j = 1, i do
      assert(new.joined[i][j] == old.joined[was[i]][was[j]] and new.joined[j][i] == new.joined[i][j])
    end
  end
  return kept
end

local function reach(graph, node, allowed, seen)
  seen[node] = true
  for other in pairs(graph.joined[node]) do
    if allowed[other] and not seen[other] then
      reach(graph, other, allowed, seen)
    end
  end
  return seen
end

describe("a graph view", function()
  it("node-drop deletes its share of the nodes with their edges, but never the last", function()
    for_each("node-drop", function(old, new, share)
      assert.equal(math.max(#old.nodes - share(#old.nodes), 1), #new.nodes)
      induced(old, new)
    end)
  end)

  it("subgraph grows one connected piece, and starts another only when that is a whole component", function()
    for_each("subgraph", function(old, new, _, percent)
      assert.equal(math.floor((100 - percent) * #old.nodes / 100) + 1, #new.nodes)
      local kept, seen, unfinished = induced(old, new), {}, 0
      for node in pairs(kept) do
        local open = false
        for member in pairs(seen[node] and {} or reach(old, node, kept, {})) do
          seen[member] = true
          for other in pairs(old.joined[member]) do
            open = open or not kept[other]
          end
        end
        unfinished = unfinished + (open and 1 or 0)
      end
      assert.is_true(unfinished <= 1)
    end)
  end)

  it("edge-pert moves its share of the edges to pairs that were apart", function()
    for_each("edge-pert", function(old, new, share)
      local size, stayed = #old.nodes, 0
      for i, others in ipairs(new.joined) do
        for j in pairs(others) do
          assert(new.joined[j][i], "an arc without its reverse")
          stayed = stayed + (old.joined[i][j] and 0.5 or 0)
        end
      end
      local added = math.min(share(old.edges), size * (size - 1) / 2 - old.edges)
      assert.same(
        { old.nodes, old.edges - share(old.edges), added },
        { new.nodes, stayed, new.edges - stayed }
      )
    end)
  end)

  it("attr-mask gives its share of the nodes the graph's mean", function()
    for_each("attr-mask", function(old, new, share)
      local mean, masked, was_mean = hm.tensor(old.nodes):mean(1):tolist(), 0, 0
      local function is_mean(row)
        return math.abs(row[1] - mean[1]) + math.abs(row[2] - mean[2]) < 1e-3
      end
      for i, row in ipairs(new.nodes) do
        assert(is_mean(row) or row[1] == old.nodes[i][1] and row[2] == old.nodes[i][2])
        masked = masked + (is_mean(row) and 1 or 0)
        was_mean = was_mean + (is_mean(old.nodes[i]) and 1 or 0)
      end
      assert.is_true(masked >= share(#old.nodes) and masked <= share(#old.nodes) + was_mean)
      assert.same(old.joined, new.joined)
    end)
  end)

  local chosen = batch:sizes():where((hm.arange(COUNT) % 5):eq(2), 0):argmax():item()
  local old, copies = originals[chosen], hm.full({ 1000 }, chosen, "i32")

  it("node-drop treats every node alike", function()
    local kept = (view("node-drop", 0.5, copies).nodes:select(2, 1) - old.nodes[1][1] + 1):int():bincount()
    support.close(kept / 1000, hm.full({ #old.nodes }, math.ceil(#old.nodes / 2) / #old.nodes), 0.06)
  end)

  it("`any` draws a kind for each graph", function()
    local fewer, moved = 0, 0
    for _, new in ipairs(unpacked(view("any", 0.5, copies:narrow(1, 1, 400)))) do
      local same_size = #new.nodes == #old.nodes
      fewer = fewer + (same_size and 0 or 1)
      moved = moved + (same_size and not pcall(assert.same, old.joined, new.joined) and 1 or 0)
    end
    support.close({ fewer / 400, moved / 400 }, { 0.5, 0.25 }, 0.08)
  end)

  for _, kind in ipairs(KINDS) do
    it(kind .. " changes nothing at 0, and depends on the stream and the position alone", function()
      assert.same(originals, unpacked(view(kind, 0)))
      local function second(first, seed)
        return unpacked(view(kind, 0.3, hm.tensor({ first, chosen }), seed))[2]
      end
      assert.same(second(1, 1), second(COUNT, 1))
      assert.not_same(second(1, 1), second(1, 2))
    end)
  end

  it("refuses a wrong kind, strength, index or batch", function()
    support.fails("did you mean 'subgraph'", view, "subgraf", 0.1)
    support.fails("'strength' must be between 0 and 1", view, "subgraph", 1.5)
    support.fails("graph 41 is outside 1..40", view, "subgraph", 0.1, hm.tensor({ 41 }))
    local broken = batch:select(hm.arange(COUNT))
    broken.neighbours:fill_(1)
    support.fails("neighbour 1 is outside graph", broken.select, broken, hm.arange(COUNT))
  end)
end)

describe("a batch of graphs", function()
  it("is cut and joined without change", function()
    assert.same(
      originals,
      unpacked(batch.join({ batch:narrow(1, 7), batch:narrow(8, 0), batch:narrow(8, 33) }))
    )
  end)

  it("keeps the nodes of a mask", function()
    local mask = batch.nodes:select(2, 2):ne(3)
    local kept = batch:keep(mask)
    support.close(kept.nodes, batch.nodes[mask])
    for g, new in ipairs(unpacked(kept)) do
      induced(originals[g], new)
    end
  end)

  it("finds its different rows, unless there are too many", function()
    local rows = batch.nodes % 7
    local firsts, codes = engine.distinct(rows, 35)
    support.close({ firsts, rows[firsts][codes] }, { hm.arange(35), rows }, 0)
    assert.is_nil((engine.distinct(rows, 34)))
  end)
end)
