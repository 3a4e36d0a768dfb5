-- Unlabelled pools that differ from the labelled rows: long-tailed, or with classes of their own.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local options = require("halfmoon.util.options")
local random = require("halfmoon.engine.random")

local pool = {}

---The share that each class keeps: ratio^(-(k - 1) / (K - 1)), scaled so that the largest is 1.
---@param classes integer
---@param ratio number below 1, the first class is the rare one
---@return number[]
function pool.tail(classes, ratio)
  local shares = {}
  for k = 1, classes do
    shares[k] = math.min(ratio, 1) * ratio ^ (-(k - 1) / (classes - 1))
  end
  return shares
end

---@param source hm.Source
---@param rows hm.Tensor
---@return hm.Tensor rows those that are not in a published test part
function pool.outside_test(source, rows)
  if not source.test_rows then
    return rows
  end
  return rows[constructors
    .ones(#source.labels, "u8")
    :index_fill_(1, source.test_rows, 0)
    :index_select(1, rows)]
end

---The rows outside a published test part, in a random order that is the same under every seed.
---@param source hm.Source
---@return hm.Tensor
function pool.fixed_order(source)
  return pool.outside_test(source, random.with(0, "sample", 0, random.randperm, #source.labels))
end

---The source with its last classes unlabelled, and the true labels with those classes as one.
---@param source hm.Source
---@param count integer
---@param is_table boolean
---@return hm.Source task
---@return hm.Tensor truth
function pool.without_last_classes(source, count, is_table)
  local kept = #source.classes - count
  if count == 0 then
    return source, source.labels
  elseif kept < 2 then
    local message = "%s has %d classes, so 'data.out_of_class' can be at most %d"
    errors.wrong_call(message, source.name, #source.classes, #source.classes - 2)
  end
  local task = {
    labels = source.labels:where(source.labels:le(kept), 0),
    classes = { unpack(source.classes, 1, kept) },
    metric = kept == 2 and is_table and "auroc" or "accuracy",
  }
  return options.merge(source, task), source.labels:clamp(nil, kept + 1):int()
end

---How many rows of each class the pool keeps, with the out-of-class rows last.
---@param sizes integer[]
---@param chosen table<string, any>
---@return number[]
local function quotas(sizes, chosen)
  local classes, share, inside = #sizes - 1, chosen.out_of_class_share, 0
  local kept = pool.tail(classes, chosen.imbalance)
  for k = 1, classes do
    kept[k] = kept[k] * sizes[k]
    inside = inside + kept[k]
  end
  local outside = share > 0 and inside * share / (1 - share) or sizes[classes + 1]
  local scale = outside > sizes[classes + 1] and sizes[classes + 1] / outside or 1
  kept[classes + 1] = outside
  for k = 1, classes + 1 do
    kept[k] = math.floor(kept[k] * scale + 0.5)
  end
  return kept
end

---Drops rows from the pool until it has the wanted shape. Rows whose class is unknown stay.
---@param rows hm.Tensor in random order
---@param truth hm.Tensor of the whole set
---@param classes integer
---@param chosen table<string, any>
---@return hm.Tensor
function pool.thin(rows, truth, classes, chosen)
  if chosen.out_of_class_share > 0 and chosen.out_of_class == 0 then
    errors.wrong_call("'data.out_of_class_share' needs 'data.out_of_class', a number of classes")
  elseif chosen.imbalance == 1 and chosen.out_of_class_share == 0 then
    return rows
  end
  local labels = truth[rows]
  local sizes, by_class = labels:bincount(classes + 1):tolist(), labels:argsort()
  local keep, first = constructors.ones(#rows, "u8"), labels:eq(0):sum():item() + 1
  for k, quota in ipairs(quotas(sizes, chosen)) do
    keep:index_fill_(1, by_class:narrow(1, first + quota, sizes[k] - quota), 0)
    first = first + sizes[k]
  end
  return rows[keep]
end

return pool
