-- One pass forward and back through a published model, in the terms of `transformers`.
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local pretrained = require("halfmoon.pretrained")
local Weights = require("halfmoon.pretrained.weights")

-- A case has an `input`, and a `probe` in the shape of the hidden states. The loss is their product's sum.
-- Returns `hidden`, and "grad.NAME" for each published tensor that has a gradient.
return function(name, case)
  local found = pretrained.find(name, true)
  local adapter = require("tests.pretrained." .. found.architecture.modality)
  local weights, loaded = Weights.read(found.folder, found.architecture), {}
  for _, tensor in pairs(weights.tensors) do
    tensor:requires_grad_(tensor.dtype == "f32")
  end
  function weights:put(target, value)
    loaded[#loaded + 1] = { target = target, value = value }
    Weights.put(self, target, value)
  end
  local model = pretrained.load(found, options.merge(found.options), adapter.input(case, found), weights)
  local hidden = adapter.hidden(model:eval(), case, found):reshape(case.probe:size())
  local results = { hidden = hidden:detach():clone() }
  local loss = (hidden * case.probe):sum()
  loss:backward()
  -- The chain rule takes each gradient back through whatever loading did to the published tensors.
  local through = hm.zeros({})
  for _, pair in ipairs(loaded) do
    local grad = pair.target.grad
    through = grad and through + (pair.value * grad:reshape(pair.value:size())):sum() or through
  end
  through:backward()
  for key, tensor in pairs(weights.tensors) do
    results["grad." .. key] = tensor.grad
  end
  return results
end
