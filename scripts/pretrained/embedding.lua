-- Sending a set's samples, and views of them, through a backbone that does not learn.
local data = require("halfmoon.data")
local errors = require("halfmoon.engine.errors")
local grid = require("halfmoon.util.grid")
local joining = require("halfmoon.engine.tensor.shape")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local pool = require("halfmoon.data.pool")
local random = require("halfmoon.engine.random")
local settings = require("halfmoon.engine.settings")
local statistics = require("halfmoon.engine.statistics")
local views = require("halfmoon.data.views")
local Weights = require("halfmoon.pretrained.weights")

local AT_ONCE = 64

---All that the features depend on, as text.
---@param source hm.Source
---@param config hm.Config
---@param weights hm.Weights
---@param hardware table
---@return string
local function key_of(source, config, weights, hardware)
  local found, tensors = config.model.definition, {}
  local listed = names.sorted(weights.tensors)
  for i, name in ipairs(listed) do
    tensors[i] = weights.tensors[name]
  end
  local basis = options.merge(found.folder.digests, {
    data = source.digest .. statistics.digest({ source.test_rows }),
    weights = statistics.digest(tensors) .. table.concat(listed, " "),
    hardware = ("%s %s %s"):format(hardware.device, hardware.precision, hardware.instructions),
  })
  for key, value in pairs(config.data.options) do
    local changes_features = data.SPLIT.options[key] == nil and key ~= "memory"
    basis["data." .. key] = changes_features and tostring(value) or nil
  end
  for key in pairs(found.architecture.options or {}) do
    basis["model." .. key] = tostring(config.model.options[key])
  end
  return grid.text(basis)
end

---@param source hm.Source
---@param config hm.Config
---@param training hm.Tensor
---@param hardware table the run's
---@return hm.FeatureCache
return function(source, config, training, hardware)
  local choice, found, device = config.data, config.model.definition, hardware.device
  local weights = Weights.read(found.folder, found.architecture)
  local drawn = views.with(choice.modality.views(choice.options), choice.views)
  local model, rows, index_device

  local function start()
    local encoded, input = settings.on_host(source.encode, training, choice.options, choice.wants)
    rows, index_device = data.resident(encoded, device)
    model = found.load(config.model.options, input, weights):eval()
  end

  local function pass(view, listed)
    local parts, at_once = {}, rows.at_once or AT_ONCE
    for first = 1, #listed, at_once do
      errors.poll_interrupt()
      local index = listed:narrow(1, first, math.min(at_once, #listed - first + 1))
      local batch = drawn[view](rows, index:to(index_device))
      parts[#parts + 1] = model(batch.uploaded and batch:uploaded(device) or batch)
    end
    return joining.cat(parts):to("cpu")
  end

  ---The draws depend on no run's seed, so that every run shares them.
  local function embed(view, draw, listed)
    if not model then
      start()
    end
    local features =
      random.with(draw, "frozen " .. view, listed[1]:item(), settings.no_grad, pass, view, listed)
    local failed = listed[features:sum(2):isfinite():logical_not()]
    if #failed > 0 then
      errors.raise("%s: its features of row %d are not finite", config.model.name, failed[1]:item())
    end
    return features
  end

  return {
    key = key_of(source, config, weights, hardware),
    unkept = choice.views,
    order = joining.cat({ pool.fixed_order(source), source.test_rows }), -- so a sample fills whole blocks
    quiet = config.quiet,
    embed = function(...)
      return settings.with({ device = device }, embed, ...)
    end,
  }
end
