-- An encoder with its two heads, and the one door through which batches reach it.
local frozen = require("halfmoon.nn.batch_norm").frozen
local functional = require("halfmoon.engine.functional")
local nn = require("halfmoon.nn")

local PROJECTION_WIDTH = 32

---@class hm.Output
---@field logits hm.Tensor [B, K]
---@field features hm.Tensor [B, width]

---@class hm.Network: hm.Module
---@field encoder hm.Module
---@field classifier hm.Module
---@field projector hm.Module
---@overload fun(batch: hm.Rows): hm.Tensor, hm.Tensor
local Network = { name = "Network" }

local function head(width, outputs)
  return nn.Sequential(nn.Linear(width, width, { activation = "relu" }), nn.Linear(width, outputs))
end

---@param encoder hm.Module from a batch to [B, encoder.features]
---@param classes integer
function Network:init(encoder, classes)
  self.encoder = encoder
  self.classifier = (encoder.linear_head and nn.Linear or head)(encoder.features, classes)
  self.projector = head(encoder.features, PROJECTION_WIDTH)
end

---@param batch hm.Rows
---@return hm.Tensor logits
---@return hm.Tensor features
function Network:forward(batch)
  local is_made_on_host = type(batch) == "table" and batch.uploaded
  local features = self.encoder(is_made_on_host and batch:uploaded(self.projector[1].weight.device) or batch)
  return self.classifier(features), features
end

---Unit vectors from the projection head.
---@param features hm.Tensor
---@return hm.Tensor
function Network:project(features)
  return functional.normalize(self.projector(features))
end

---One pass over several batches together. Returns an output for each, and then one for the whole.
---@param ... hm.Rows
---@return hm.Output ...
function Network:outputs(...)
  local batches, outputs, first = { ... }, {}, 1
  local logits, features = self(#batches == 1 and batches[1] or batches[1].join(batches))
  for i, batch in ipairs(batches) do
    local count = batch:count()
    outputs[i] = { logits = logits:narrow(1, first, count), features = features:narrow(1, first, count) }
    first = first + count
  end
  outputs[#outputs + 1] = { logits = logits, features = features }
  return unpack(outputs)
end

---A pass over one batch that leaves the running moments of batch norms as they are.
---@param batch hm.Rows
---@return hm.Output
function Network:aside(batch)
  return (frozen(self.outputs, self, batch))
end

---One pass over several batches together, returning the logits of each.
---@param ... hm.Rows
---@return hm.Tensor ...
function Network:joint(...)
  local outputs, logits = { self:outputs(...) }, {}
  for i = 1, #outputs - 1 do
    logits[i] = outputs[i].logits
  end
  return unpack(logits)
end

---@type fun(encoder: hm.Module, classes: integer): hm.Network
return nn.module(Network)
