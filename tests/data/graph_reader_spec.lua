-- The TU reader: what it accepts, what it refuses, and the features made from it.
local config = require("halfmoon.train.config")
local data = require("halfmoon.data")
local engine = require("halfmoon.engine.graph")
local graphs = require("tests.data.graphs")
local hm = require("halfmoon")
local mutate = require("tests.data.mutate")
local options = require("halfmoon.util.options")
local support = require("tests.support")
local within = require("tests.data.images").within

local FILES, changed = graphs.FILES, graphs.changed

local function contents(path, encoding)
  local set = engine.read(path, encoding)
  local found = { labels = set.labels:tolist(), classes = set.classes:tolist() }
  for _, field in ipairs(engine.FIELDS) do
    found[field] = set.graphs[field]:tolist()
  end
  return found, set
end

local CLEAN = contents(changed({}))

describe("a TU set", function()
  it("is read into sorted rows, with isolated nodes and one-node graphs", function()
    assert.same({ 1, 4, 7, 8, 11 }, CLEAN.starts)
    assert.same({ 1, 2, 4, 5, 6, 6, 7, 7, 9, 11, 13 }, CLEAN.offsets)
    assert.same({ 2, 1, 3, 2, 6, 4, 9, 10, 8, 10, 8, 9 }, CLEAN.neighbours)
    assert.same({ { 2, 1, 1, 2 }, { -1, 1 } }, { CLEAN.labels, CLEAN.classes })
    assert.same({ { 1, 0.5, -1 }, { 3, 2.25, 1000 } }, { unpack(CLEAN.nodes, 1, 2) })
  end)

  it("may have node labels, attributes or neither", function()
    for columns, changes in pairs({
      ["1 1"] = { node_attributes = false },
      ["0 2"] = { node_labels = false },
      ["0 0"] = { node_labels = false, node_attributes = false },
      ["2 4"] = { node_labels = FILES.node_labels:gsub("\n", ", 4\n") },
    }) do
      local found, set = contents(changed(changes))
      assert.equal(columns, set.label_columns .. " " .. set.graphs.nodes:size(2))
      assert.same(CLEAN.neighbours, found.neighbours)
    end
  end)

  it("has its repeated, one-way and looping arcs mended and counted", function()
    local found, set = contents(changed({ A = "9,10\n2,1\n2,1\n5,5\n3,2\n2,3\n6,4\n8,9\n10,8\n3,2\n" }))
    assert.same(CLEAN, found)
    assert.same({ 1, 2, 5 }, { set.self_loops, set.repeats, set.one_way })
  end)

  it("may list its nodes in any order of graph, and leave graphs unlabelled", function()
    local files =
      { A = "1,3\n", graph_indicator = "2\n1\n2\n", graph_labels = "?\n5\n", node_labels = "1\n2\n3\n" }
    local found = contents(graphs.save(files))
    assert.same(
      { { { 2 }, { 1 }, { 3 } }, { 3, 2 }, { 0, 1 } },
      { found.nodes, found.neighbours, found.labels }
    )
  end)

  it("is the same in a zip or a tar, at any depth and in any letter case", function()
    local folder = within(
      changed({ edge_labels = "x" }),
      "mkdir -p a/raw && mv T_* a/raw && cd a && touch raw/._T_graph_indicator.txt README "
        .. "&& mv raw/T_A.txt raw/t_a.TXT && zip -qr ../a.zip . && tar czf ../a.tar.gz raw"
    )
    for _, name in ipairs({ "a", "a/raw/", "a.zip", "a.tar.gz" }) do
      assert.same(CLEAN, (contents(folder .. "/" .. name)))
    end
  end)

  for name, rewriting in pairs({
    ["CRLF line ends"] = { "\n", "\r\n" },
    ["CR line ends"] = { "\n", "\r" },
    ["blank lines"] = { "\n", " \n\n" },
    ["no last line end"] = { "\n$", "" },
    ["a byte-order mark"] = { "^", "\239\187\191" },
    tabs = { ", ", "\t" },
    spaces = { ", ", "  " },
    semicolons = { ", ", ";" },
    quotes = { "[^%s,]+", '"%0"' },
    ["empty cells at the right"] = { "\n", ",,\n" },
    ["NumPy's exponents"] = {
      "[^%s,]+",
      function(number)
        return ("%.18e"):format(number)
      end,
    },
    ["UTF-16"] = {
      ".+",
      function(text)
        return "\255\254" .. text:gsub(".", "%0\0")
      end,
    },
  }) do
    it("is the same with " .. name, function()
      local files = {}
      for kind, text in pairs(FILES) do
        files[kind] = text:gsub(unpack(rewriting))
      end
      assert.same(CLEAN, (contents(graphs.save(files))))
    end)
  end
end)

describe("a bad TU set is refused:", function()
  local many = table.concat(hm.arange(4097):tolist(), "\n")
  for message, changes in pairs({
    ["a TU graph set needs a file NAME_graph_indicator.txt"] = { graph_indicator = false },
    ["T_graph_labels.txt is missing"] = { graph_labels = false },
    ["T_A.txt is empty"] = { A = "\n" },
    ["T_A.txt, line 1: 'from' is not a number"] = { A = "from,to\n1,2\n" },
    ["T_A.txt, line 3: expected 2 numbers, found 3"] = { A = "1,2\n\n2,1,5\n" },
    ["T_A.txt, line 1: '1.5' is not a whole number"] = { A = "1.5,2\n" },
    ["T_A.txt, line 2: node 0 is not one of the 1 to 10"] = { A = "1,2\n0,1\n" },
    ["T_A.txt, line 1: nodes 3 and 4 are in different graphs, 1 and 2"] = { A = "3,4\n" },
    ["T_A.txt, line 2: a NUL byte"] = { A = "1,2\n\0" },
    ["T_graph_indicator.txt, line 8: graph 4 is not one of the 1 to 3"] = { graph_labels = "1\n\n2\n1\n" },
    ["T_graph_labels.txt, line 5: graph 5 has no nodes"] = { graph_labels = "1\n2\n1\n2\n1\n" },
    ["T_node_labels.txt has 2 lines of numbers, but T_graph_indicator.txt has 10"] = {
      node_labels = "1\n2\n",
    },
    ["T_node_attributes.txt, line 1: 'nan' is not a number"] = { node_attributes = "nan\n" },
    ["T_node_attributes.txt, line 1: '0,5' is not a number"] = { node_attributes = "0,5;1\n" },
    ["T_node_attributes.txt, line 1: '\"1' is not a number"] = { node_attributes = '"1,200.5"\n' },
    ["T_node_attributes.txt, line 1: '1e30' is beyond the limit of 1e15"] = { node_attributes = "1e30\n" },
    ["line 65536: graph 1 passes the limit of 65535 nodes"] = {
      graph_indicator = ("1\n"):rep(65536),
      node_labels = false,
      node_attributes = false,
    },
    ["T_node_labels.txt: column 1 has 4097 different labels, and the limit is 4096"] = {
      graph_indicator = ("1\n"):rep(4097),
      graph_labels = "1",
      node_labels = many,
      node_attributes = false,
    },
  }) do
    it(message, function()
      local folder = changed(changes)
      assert.truthy(support.fails(message, engine.read, folder):find(folder, 1, true))
    end)
  end

  it("two sets in one folder, labels that are no classes, and a table's option", function()
    local two = within(changed({}), "cp T_graph_indicator.txt U_graph_indicator.txt")
    support.fails("more than one graph set", engine.read, two)
    support.fails("2 different values in 4 graphs", hm.run, { dataset = changed({}) })
    support.fails("--label is for tables", hm.run, { dataset = changed({}), label = "y" })
  end)
end)

describe("a damaged TU set", function()
  it("gives sound graphs or a message", function()
    local rounds = tonumber(os.getenv("HALFMOON_MUTATIONS")) or 1500
    local pieces =
      { "\n", "\r", "\0", "\255", ",", ";", " ", '"', "?", "-", ".", "0", "1", "9", "e9", "4294967297" }
    local kinds = { "A", "graph_indicator", "graph_labels", "node_labels", "node_attributes" }
    local draw, folder, accepted = support.generator(1), changed({}), 0
    for _ = 1, rounds do
      local kind = kinds[draw(#kinds)]
      local text = FILES[kind]
      for _ = 1, draw(3) do
        text = mutate(text, draw, pieces)
      end
      local ok, set = pcall(engine.read, graphs.save({ [kind] = text }, folder))
      if ok then
        accepted = accepted + 1
        assert.is_nil(engine.fault(set.graphs))
        assert(set.graphs.nodes:abs():sum():item() < math.huge, text)
      else
        assert(set:find("T_[%a_]+%.txt"), set)
      end
      graphs.save({ [kind] = FILES[kind] }, folder)
    end
    assert.is_true(accepted > rounds / 20 and accepted < rounds)
  end)
end)

describe("node features", function()
  -- Six graphs, of which the last has a label and a degree that the others lack.
  local SIX = {
    A = "1,2\n7,8\n7,9\n",
    graph_indicator = "1\n1\n2\n3\n4\n5\n6\n6\n6\n",
    graph_labels = "0\n1\n0\n1\n0\n1\n",
    node_labels = "3\n5\n3\n3\n3\n3\n4\n5\n3\n",
    node_attributes = "1,7\n3,7\n1,7\n3,7\n1,7\n3,7\n1000,8\n2,7\n2,7\n",
  }
  local function encoded(changes, set)
    local choice = config.resolve({ dataset = graphs.save(options.merge(SIX, changes)), set = set }).data
    return data.read(choice, true).encode(hm.arange(5), choice.options).nodes
  end

  it("are labels, attributes and degrees, scaled by the training graphs alone", function()
    local nodes = encoded({})
    support.close(nodes[1], { 1, 0, -1, 0, math.sqrt(2), 0, 1 })
    support.close(nodes[4], { 1, 0, 1, 0, -math.sqrt(0.5), 1, 0 })
    support.close(nodes[7], { 0, 0, 100, 0, 2.5 * math.sqrt(2), 0, 1 })
  end)

  it("follow the options, and are 1 where there is nothing else", function()
    support.close(encoded({}, { "data.attributes=false", "data.max_degree=0" })[2], { 0, 1 })
    support.close(
      encoded({ node_labels = false, node_attributes = false }, "data.max_degree=0"),
      hm.ones(9, 1)
    )
  end)
end)

describe("a named graph set", function()
  it("is found as a folder, and says when it is not the published one", function()
    local folder = within(graphs.stars_and_paths(40), "mkdir MUTAG && mv T_* MUTAG")
    local result = hm.run({ dataset = "mutag", data = folder, labels = 4, steps = 1, quiet = true })
    assert.same({ "this is not the canonical mutag: it has 40 graphs, and the whole set 188" }, result.notes)
  end)

  for _, name in ipairs({ "mutag", "proteins", "nci1", "dd", "imdb-binary" }) do
    it(name .. " has the published counts", function()
      local choice = config.resolve({ dataset = name }).data
      if not pcall(require("halfmoon.data.locate"), choice) then
        return pending("it is not under HALFMOON_DATA")
      end
      assert.same({}, data.read(choice, true).notes)
    end)
  end
end)
