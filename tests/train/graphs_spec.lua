-- Training on graphs: the models, every method and rule, and the commands.
local definition = require("halfmoon.train.definition")
local engine = require("halfmoon.engine.graph")
local Graphs = require("halfmoon.data.graph_rows")
local graphs = require("tests.data.graphs")
local hm = require("halfmoon")
local Network = require("halfmoon.train.network")
local options = require("halfmoon.util.options")
local settings = require("halfmoon.engine.settings")
local state = require("halfmoon.train.state")
local support = require("tests.support")

local DATASET = graphs.stars_and_paths(120)
-- Small, and quick to grow confident. A pass is 2 steps.
local SET = { lr = 0.05, batch = 8, unlabelled_batch = 44, evaluations = 2, ["model.width"] = 16 }

local function small(changes, set)
  local given = { dataset = DATASET, labels = 8, steps = 6, quiet = true, set = options.merge(SET, set) }
  return options.merge(given, changes)
end

local function build(name, features, chosen)
  local found = definition.find("model", name)
  return Network(found.build(options.merge(found.options, chosen), { node_features = features }), 2)
end

local function count(module)
  local total = 0
  for _, parameter in ipairs(module:parameters()) do
    total = total + parameter:numel()
  end
  return total
end

describe("a graph model", function()
  it("has the parameters of its paper's layers", function()
    local resgcn = build("resgcn", 37)
    local layer = 2 * 128 + 128 * 128 + 128
    assert.equal(
      2 * 37 + 37 * 128 + 4 * layer + 2 * 128 + 129 * 2,
      count(resgcn.encoder) + count(resgcn.classifier)
    )
    assert.equal(38 * 32 + 9 * 33 * 32 + 5 * 2 * 32, count(build("gin", 37).encoder))
  end)

  -- The logits in training and in evaluation, the gradients and the running moments.
  local function results(model, batch)
    local logits = model(batch)
    logits:backward(hm.arange(logits:numel()):reshape(logits.shape) % 3 - 1)
    local found = { logits = logits:detach(), evaluated = hm.no_grad(model:eval(), batch) }
    for name, parameter in pairs((model.encoder:named_parameters())) do
      found[name .. ".grad"] = parameter.grad
    end
    return options.merge(found, model:state_dict())
  end

  for name, chosen in pairs({
    resgcn = { width = 64, depth = 2 },
    ["resgcn with skips"] = { width = 16, residual = true, bias = "before", input_norm = false, dense = 0 },
    gin = { width = 16, depth = 2 },
  }) do
    it(name .. " gives the same results from repeated rows as from every node", function()
      settings.with({ precision = "f32" }, function()
        hm.manual_seed(1)
        local batch, model = graphs.random(12), build(name:match("%a+"), 2, chosen)
        batch.nodes = batch.nodes % 3
        assert.same({ 9, 2 }, batch:features().rows.shape)
        local repeated = results(state.copy(model), batch)
        function batch.features()
          return batch.nodes
        end
        for key, expected in pairs(results(model, batch)) do
          local scale = math.max(expected:abs():max():item(), 1)
          support.close({ [key] = repeated[key] / scale }, { [key] = expected / scale }, 2e-4)
        end
      end)
    end)
  end

  it("does not depend on the order of a graph's nodes", function()
    local function logits(model, arcs, labels)
      local files = { A = arcs, graph_indicator = "1\n1\n1\n1", graph_labels = "1", node_labels = labels }
      return settings.with({ precision = "f32" }, model, Graphs.new(engine.read(graphs.save(files)).graphs))
    end
    for _, name in ipairs({ "resgcn", "gin" }) do
      local model = build(name, 1):eval()
      support.close(logits(model, "1,2\n2,3", "1\n2\n3\n4"), logits(model, "3,4\n4,1", "3\n4\n1\n2"), 1e-3)
    end
  end)

  it("is refused for a table", function()
    support.fails("'gin' is for graphs", hm.run, { dataset = "digits", labels = 50, model = "gin" })
  end)
end)

describe("on graphs", function()
  for _, method in ipairs(hm.list("methods").names) do
    it(method .. " tells stars from paths", function()
      local result = hm.run(small({ method = method, labels = 24, steps = 40 }, { lr = 0.02 }))
      assert.same({ "resgcn", "accuracy", true }, { result.model, result.metric, result.test > 80 })
    end)
  end

  for _, method in ipairs({ "pseudo-label", "fixmatch", "dast", "dast+" }) do
    for i, rule in ipairs(hm.list("rules").names) do
      it(("%s with %s is forked and restored"):format(method, rule), function()
        local set = rule == "fixed" and { ["rule.threshold"] = 0.55 } or nil
        local run =
          hm.start(small({ method = method, rule = rule, model = i % 2 == 0 and "gin" or nil }, set))
        local path = support.temporary_folder() .. "/state.safetensors"
        run:train(3):fork():train(1):save(path)
        local result = run:train():result()
        assert.equal(result.weights, run:restore(path):train():result().weights)
        assert.is_true(result.coverage > 0)
      end)
    end
  end

  it("the weights are the same on any number of threads", function()
    local function weights(threads)
      local set = { ["model.width"] = 128, unlabelled_batch = 88, ["data.strong_kind"] = "any" }
      return hm.run(small({ method = "dast+", threads = threads }, set)).weights
    end
    assert.equal(weights(1), weights(3))
  end)

  it("a user's view may drop nodes, but must return the graphs", function()
    local function with(apply)
      return hm.run(small({}, { ["view.strong"] = { apply = apply } })).weights
    end
    local without_hubs = with(function(_, rows)
      return rows:keep(rows:degrees():le(2))
    end)
    assert.not_equal(hm.run(small()).weights, without_hubs)
    support.fails("44 graphs with", with, function(_, rows)
      return rows:narrow(1, 2)
    end)
  end)

  it("a run is resumed, replayed, reported and compared", function()
    local out = support.temporary_folder()
    hm.start(small({ rule = "flexmatch", out = out }, { lr = 0 })):train(2)
    local resumed = hm.resume({ out, quiet = true })
    assert.equal(hm.run(small({ rule = "flexmatch" }, { lr = 0 })).weights, resumed.weights)
    local replayed = hm.replay({ out, rule = "flexmatch", periods = 2 }).rows[1]
    support.close(replayed.history[2].coverage, resumed.coverage)
    assert.matches(
      "nodes=%d+, edges=%d+",
      support.read(hm.report({ out, figures = "svg", quiet = true }).page)
    )
    local compared =
      hm.compare(small({ method = "supervised,flexmatch", seeds = 2, fresh = true }, { lr = 0 }))
    support.close(compared.rows[2].scores[1], resumed.test)
  end)

  it("the workload has the peer's shapes", function()
    local run = require("halfmoon.commands.bench_run")("graph", {}):train(1)
    local rows = run.batch.x.join({ run.batch.x, run.batch.weak })
    assert.same({ { 512 * 30, 37 }, 512 * 94 }, { rows.nodes.shape, #rows.neighbours + #rows.nodes })
  end)
end)
