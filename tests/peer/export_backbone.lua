-- Writes a model's weights, a batch, its logits and their gradients, for match_backbones.py.
-- Usage: halfmoon export_backbone.lua FILE MODEL SIDE CLASSES [OPTION=NUMBER...]
local definition = require("halfmoon.train.definition")
local hm = require("halfmoon")
local Network = require("halfmoon.train.network")
local options = require("halfmoon.util.options")

local path, name, side, classes = ...
local found, chosen = definition.find("model", name), {}
for _, pair in ipairs({ select(5, ...) }) do
  chosen[pair:match("^%w+")] = tonumber(pair:match("=(.*)"))
end
side, classes = tonumber(side), tonumber(classes)
hm.configure({ precision = "f32" })

local input = { height = side, width = side, channels = 3 }
local model = Network(found.build(options.merge(found.options, chosen), input), classes)
local tensors = { pixels = hm.randn(4, side, side, 3), grad = hm.randn(4, classes) }
tensors.grad[2] = 0 -- as for a rejected sample
for _, parameter in ipairs(model:parameters()) do
  parameter:detach():add_(hm.randn(parameter:size()) * 0.01) -- so that no gain is 1 and no shift 0
end
tensors.logits = model({ pixels = tensors.pixels })
tensors.logits:backward(tensors.grad)
for key, parameter in pairs((model:named_parameters())) do
  if not key:find("^projector") then
    tensors["weight." .. key], tensors["grad." .. key] = parameter, parameter.grad
  end
end
tensors.evaluated = hm.no_grad(model:eval(), { pixels = tensors.pixels })
hm.save(path, tensors)
