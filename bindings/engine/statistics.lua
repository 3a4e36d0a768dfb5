-- Statistics that the engine computes in double.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")

local statistics = {}

---Area under the ROC curve, from 0 to 1.
---@param score hm.Tensor
---@param positive hm.Tensor a mask
---@return number
function statistics.auroc(score, positive)
  local scores, count = create.doubles(score)
  local positives, other_count = create.doubles(positive)
  if count ~= other_count then
    errors.raise("auroc: shapes %s and %s differ", score:shape_text(), positive:shape_text())
  end
  local area = ffi.new("double[1]")
  errors.check(C.hm_auroc(scores, positives, count, area))
  return area[0]
end

---@class hm.Component
---@field weight number
---@field mean number
---@field variance number

local VARIANCE_FLOOR, ITERATIONS, TOLERANCE = 1e-6, 100, 1e-3 -- scikit-learn's defaults

---k-means from evenly spaced means, and then at most `iterations` of EM.
---@param x hm.Tensor
---@param components integer
---@param iterations integer
---@return hm.Component[]
local function fit(x, components, iterations)
  if
    type(components) ~= "number"
    or components % 1 ~= 0
    or components < 1
    or components > C.HM_MAX_COMPONENTS
  then
    errors.raise("mixture: needs 1 to %d components, got %s", C.HM_MAX_COMPONENTS, components)
  end
  local values, count = create.doubles(x)
  ---@type any
  local mixture = ffi.new("hm_mixture", components)
  local low, high = 0, 0
  if count > 0 then
    low, high = x:min():item(), x:max():item()
  end
  for c = 0, components - 1 do
    mixture.mean[c] = low + (high - low) * (c + 0.5) / components
  end
  errors.check(C.hm_mixture_kmeans(mixture, values, count, VARIANCE_FLOOR))
  errors.check(C.hm_mixture_fit(mixture, values, count, VARIANCE_FLOOR, iterations, TOLERANCE))
  local fitted = {}
  for c = 0, components - 1 do
    fitted[c + 1] = { weight = mixture.weight[c], mean = mixture.mean[c], variance = mixture.variance[c] }
  end
  table.sort(fitted, function(a, b)
    return a.mean > b.mean
  end)
  return fitted
end

---A one-dimensional Gaussian mixture, by falling mean. A component that nothing falls into has
---weight 0.
---@param x hm.Tensor
---@param components integer
---@return hm.Component[]
function statistics.gaussian_mixture(x, components)
  return fit(x, components, ITERATIONS)
end

---The k-means clusters from which that mixture starts.
---@param x hm.Tensor
---@param components integer
---@return hm.Component[]
function statistics.kmeans(x, components)
  return fit(x, components, 0)
end

---SHA-256 of the tensors' elements, in hex.
---@param tensors hm.Tensor[]
---@return string
function statistics.digest(tensors)
  local hex = ffi.new("char[65]")
  errors.check(C.hm_tensor_digest(handles.pointers(tensors), #tensors, hex))
  return ffi.string(hex)
end

return statistics
