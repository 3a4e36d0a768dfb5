-- GTR's grouping (section 3.1): a fixed number of groups of an indicator, by falling mean.
local clustering = require("halfmoon.engine.clustering")
local constructors = require("halfmoon.engine.constructors")

---@class hm.Grouping
---@field claims hm.Claims which place a new value
---@field mean number[] [G]
---@field share number[] [G]
---@field boundary number[] [G - 1]

local QUANTILES = 256

---EM and k-means sweep their values dozens of times, so they get evenly spaced quantiles of a longer
---list. These keep its shape far better than a random sample would.
---@param values hm.Tensor
---@return hm.Tensor
local function thin(values)
  local n = #values
  if n <= QUANTILES then
    return values
  end
  local ranks = constructors.arange(0.5 * n / QUANTILES + 1, n + 1, n / QUANTILES):int()
  return values[values:argsort()[ranks]]
end

---DBSCAN finds any number of clusters. The highest is the first group, and the lowest and the noise
---are the last; those between fill the groups between, of which the lowest takes any surplus.
---@param label hm.Tensor
---@param clusters integer
---@param groups integer
---@return hm.Tensor
local function fold(label, clusters, groups)
  local lowest = label:eq(0):logical_or(label:ge(math.max(clusters, groups)))
  return label:clamp(nil, math.max(groups - 1, 2)):masked_fill(lowest, groups)
end

---@param values hm.Tensor
---@param given hm.ClusterOptions
---@return hm.Component[]
---@return hm.Tensor? label unless the components' claims decide
local function cluster(values, given)
  local fit, groups = clustering.FITS[given.method], given.groups --[[@as integer]]
  if fit then
    return fit(thin(values), groups)
  end
  local label, components = clustering.cluster(values, given)
  if given.method ~= "dbscan" then
    return components, label
  end
  label = fold(label, #components, groups)
  return clustering.describe(values, label, groups), label
end

---Where group `upper` hands over to the next, found by bisection between their means.
---@param claims table<string, number[]>
---@param upper integer
---@return number
local function boundary(claims, upper)
  local function strength(group, x)
    return claims.level[group] - (x - claims.mean[group]) ^ 2 / claims.spread[group]
  end
  local low, high = claims.mean[upper + 1], claims.mean[upper]
  for _ = 1, 24 do
    local middle = (low + high) / 2
    if strength(upper, middle) > strength(upper + 1, middle) then
      high = middle
    else
      low = middle
    end
  end
  return (low + high) / 2
end

---Returns nothing if the groups collapse: one is empty, or their means do not fall.
---@param values hm.Tensor [n]
---@param given hm.ClusterOptions
---@return hm.Grouping?
---@return hm.Tensor? groups [n]
return function(values, given)
  local groups = given.groups --[[@as integer]]
  if #values < groups then
    return nil
  end
  local components, label = cluster(values, given)
  local claims = clustering.claims(components, given.method == "gmm")
  label = label or clustering.place(values, claims)
  local sizes = constructors.zeros(groups):index_add_(1, label, 1):tolist()
  local grouping = { claims = claims, mean = {}, share = {}, boundary = {} }
  for g = 1, groups do
    if sizes[g] == 0 or (g > 1 and components[g].mean >= components[g - 1].mean) then
      return nil
    end
    grouping.mean[g], grouping.share[g] = components[g].mean, sizes[g] / #values
  end
  local lists = { mean = grouping.mean, level = claims.level:tolist(), spread = claims.spread:tolist() }
  for g = 1, groups - 1 do
    grouping.boundary[g] = boundary(lists, g)
  end
  return grouping, label
end
