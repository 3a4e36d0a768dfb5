-- Writes the weights, batch, loss and gradients of one `bench tabular` step, for match.py.
-- Usage: halfmoon export_step.lua FILE f32|bf16
local hm = require("halfmoon")
local settings = require("halfmoon.engine.settings")

local path, precision = ...
local run = require("halfmoon.commands.bench_run")("tabular", { precision = precision }):train(20)
local model, method = run.state.model, run.state.method

-- The peer trains the classifier on the rule's rows, so the propagated labels are set to those.
local index = require("halfmoon.train.batch")(run, 21).index
local alternate = (hm.arange(#index) % 2):eq(1)
method.y_p[index] = hm.randint(2, { #index }):where(alternate, 0)

model:zero_grad()
local loss = settings.with(run.config.hardware, run.loss, run, 21)
loss:backward()

local rows = run.batch.x.join({ run.batch.x, run.batch.weak })
local tensors = { loss = loss, numbers = rows.numbers, codes = rows.codes }
tensors.labels = hm.cat({ run.batch.y, method.y_p[index] })
for name, parameter in pairs((model:named_parameters())) do
  tensors["weight." .. name], tensors["grad." .. name] = parameter, parameter.grad
end
hm.save(path, tensors)
