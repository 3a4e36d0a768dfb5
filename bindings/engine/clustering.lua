-- Clusters of values on a line. They are numbered from 1 by falling mean.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local constructors = require("halfmoon.engine.constructors")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local options = require("halfmoon.util.options")
local statistics = require("halfmoon.engine.statistics")

local clustering = {}

---@class hm.ClusterOptions
---@field method? "gmm"|"kmeans"|"ward"|"dbscan"
---@field groups? integer not for DBSCAN, which finds its own number
---@field eps? number DBSCAN's radius
---@field min_samples? integer the points in that radius, itself included, that make a point a core

local LARGEST = 1e15 -- so that sums of squares fit in f32
local DEFAULTS = { method = "gmm", groups = 3, eps = 0.01, min_samples = 5 }
clustering.LIMITS = {
  method = { "gmm", "kmeans", "ward", "dbscan" },
  groups = { 1, C.HM_MAX_COMPONENTS, whole = true },
  eps = { 1e-30, 1e30 },
  min_samples = { 1, 2 ^ 30, whole = true },
}

---The methods that fit components, which then claim the values.
clustering.FITS = { gmm = statistics.gaussian_mixture, kmeans = statistics.kmeans }

---Component c claims a value x with strength level[c] - (x - mean[c])^2 / spread[c].
---@class hm.Claims
---@field mean hm.Tensor [G]
---@field level hm.Tensor [G]
---@field spread hm.Tensor [G]

---@param components hm.Component[]
---@param by_density boolean by weighted Gaussian density; otherwise by the nearest mean
---@return hm.Claims
function clustering.claims(components, by_density)
  local mean, level, spread = {}, {}, {}
  for i, c in ipairs(components) do
    mean[i], spread[i] = c.mean, by_density and 2 * c.variance or 1
    level[i] = by_density and math.log(c.weight) - math.log(c.variance) / 2
      or c.weight > 0 and 0
      or -math.huge
  end
  return { mean = create.tensor(mean), level = create.tensor(level), spread = create.tensor(spread) }
end

---The component with the strongest claim on each value.
---@param x hm.Tensor [n]
---@param claims hm.Claims
---@return hm.Tensor [n]
function clustering.place(x, claims)
  return (claims.level - (x:unsqueeze(2) - claims.mean):square() / claims.spread):argmax(2)
end

---The share, mean and variance of the values under each label from 1 to `count`.
---@param x hm.Tensor [n]
---@param label hm.Tensor [n], 0 for none
---@param count integer
---@return hm.Component[]
function clustering.describe(x, label, count)
  local slot = label + 1
  local function total(values)
    return create.zeros({ count + 1 }):index_add_(1, slot, values)
  end
  local size = total(1)
  local divisor = size:clamp(1)
  local rough = total(x) / divisor -- a long sum in f32 drifts, so a second one corrects it
  local offset = x - rough[slot]
  local correction = total(offset) / divisor
  local sizes, means = size:tolist(), (rough + correction):tolist()
  local variances = (total(offset:square()) / divisor - correction:square()):clamp(0):tolist()
  local components = {}
  for c = 1, count do
    components[c] = { weight = sizes[c + 1] / #x, mean = means[c + 1], variance = variances[c + 1] }
  end
  return components
end

---Ward or DBSCAN, which the engine numbers by rising mean.
---@param x hm.Tensor
---@param o hm.ClusterOptions
---@return hm.Tensor, hm.Component[]
local function link(x, o)
  local values, n = create.doubles(x)
  local found = ffi.new("double[?]", n)
  if o.method == "ward" then
    errors.check(C.hm_cluster_ward(values, n, o.groups, found))
  else
    errors.check(C.hm_cluster_dbscan(values, n, o.eps, o.min_samples, found))
  end
  local rising = constructors.zeros(n, "i32")
  errors.check(C.hm_tensor_write(handles.pointer(rising), found))
  local count = rising:max():item()
  local label = (count + 1 - rising):where(rising, 0)
  return label, clustering.describe(x, label, count)
end

---@param x hm.Tensor [n]
---@param given? hm.ClusterOptions
---@return hm.Tensor labels [n]; DBSCAN's noise is 0
---@return hm.Component[] clusters
function clustering.cluster(x, given)
  if not (handles.is_tensor(x) and x:dim() == 1) then
    errors.raise(
      "cluster: takes a vector, got %s",
      handles.is_tensor(x) and "shape " .. x:shape_text() or type(x)
    )
  end
  local o, values = options.resolve(DEFAULTS, given, clustering.LIMITS), x:detach():float()
  local largest = #values > 0 and values:abs():max():item() or 0
  if largest > LARGEST and largest < math.huge then -- the engine names an infinite value's place
    errors.raise("cluster: a value of size %g is above the limit of %g; scale them down", largest, LARGEST)
  elseif not clustering.FITS[o.method] then
    return link(values, o)
  end
  local components = clustering.FITS[o.method](values, o.groups)
  return clustering.place(values, clustering.claims(components, o.method == "gmm")), components
end

return clustering
