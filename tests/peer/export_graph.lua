-- Writes the weights, batch, loss and gradients of one `bench graph` step, for match_graph.py.
-- Usage: halfmoon export_graph.lua FILE f32|bf16 workload|resgcn|gin repeated|distinct
local hm = require("halfmoon")
local settings = require("halfmoon.engine.settings")

local STEP = 6
local path, precision, name, rows = ...
local set = name == "workload" and {} or { batch = 32, ["data.max_degree"] = 100 }
if name == "resgcn" then
  set.model = require("halfmoon.models.resgcn").options
end
if rows == "distinct" then
  set["view.weak"] = {
    apply = function(_, graphs)
      graphs.nodes = graphs.nodes + 0.1 * hm.randn_like(graphs.nodes)
      return graphs
    end,
  }
end
local given = { precision = precision, model = name == "gin" and "gin" or nil, set = set }
local run = require("halfmoon.commands.bench_run")("graph", given):train(STEP - 1)
local model, method, tensors = run.state.model, run.state.method, {}
for key, tensor in pairs(model:state_dict()) do
  tensors["weight." .. key] = tensor:detach():clone()
end

-- The peer trains the classifier on the rule's rows, so the propagated labels are set to those.
local index = require("halfmoon.train.batch")(run, STEP).index
method.y_p[index] = hm.randint(2, { #index }):where((hm.arange(#index) % 2):eq(1), 0)

model:zero_grad()
tensors.loss = settings.with(run.config.hardware, run.loss, run, STEP)
tensors.loss:backward()
for key, parameter in pairs((model:named_parameters())) do
  tensors["grad." .. key] = parameter.grad
end

local graphs = run.batch.x.join({ run.batch.x, run.batch.weak })
tensors.nodes, tensors.sizes = graphs.nodes, graphs:sizes()
tensors.degrees, tensors.neighbours = graphs:degrees(), graphs.neighbours
tensors.labels = hm.cat({ run.batch.y, method.y_p[index] })
tensors.evaluated = settings.with(run.config.hardware, hm.no_grad, model:eval(), graphs)
hm.save(path, tensors)
