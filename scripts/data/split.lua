-- Stratified splits into labelled, unlabelled, validation and test rows. Under one seed the held-out
-- rows do not depend on the number of labels. A published test part is kept as it is.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local pool = require("halfmoon.data.pool")
local random = require("halfmoon.engine.random")

local PARTS = { "validation", "test", "labelled" } -- any other row is unlabelled

---Shares `total` out in proportion to `sizes`, giving each class at least one and at most `room`.
---@param total integer
---@param sizes number[]
---@param room integer[]
---@return integer[]
local function apportion(total, sizes, room)
  local whole, shares, given = 0, {}, 0
  for _, size in ipairs(sizes) do
    whole = whole + size
  end
  for class, size in ipairs(sizes) do
    shares[class] = math.min(math.max(math.floor(total * size / whole), 1), room[class])
    given = given + shares[class]
  end
  while given ~= total do
    local change, neediest, most = given < total and 1 or -1, nil, -math.huge
    for class, size in ipairs(sizes) do
      local need, after = change * (total * size / whole - shares[class]), shares[class] + change
      if after >= 1 and after <= room[class] and need > most then
        neediest, most = class, need
      end
    end
    if not neediest then
      break
    end
    shares[neediest], given = shares[neediest] + change, given + change
  end
  return shares
end

---@param labels integer|string|nil
---@param training integer rows in the training part
---@param available integer those of them that have a label
---@param classes integer
---@return integer
local function label_count(labels, training, available, classes)
  if not labels and available == training then
    errors.wrong_call("say how many labels to use, as in --labels 50 or --labels 5%%")
  end
  local percent = tonumber(tostring(labels):match("^(.*)%%$"))
  local count = labels and tonumber(labels) or not labels and available
  if percent and percent > 0 and percent <= 100 then
    count = math.max(math.floor(training * percent / 100 + 0.5), classes)
  elseif not count or count % 1 ~= 0 then
    errors.wrong_call(
      "'labels' must be a count, such as 50, or a share, such as 5%%; got '%s'",
      tostring(labels)
    )
  end
  if count < classes or count > available then
    errors.wrong_call(
      "'labels' must be from %d (one a class) to %d (the labelled training rows), got %.10g",
      classes,
      available,
      count
    )
  end
  return count --[[@as integer]]
end

---How many rows of each class go to each of PARTS.
---@param rows hm.Tensor the labels of the rows to share out
---@return integer[][]
local function class_shares(source, rows, sizes, labels, options)
  local left, shares, known, held_out = { unpack(sizes) }, {}, rows:bool():sum():item(), 0
  for i = 1, 2 do
    local room = {}
    for class, size in ipairs(sizes) do
      -- A class needs three rows to be in every part; a smaller one is only trained on.
      room[class] = size >= 3 and not (i == 2 and source.test_rows) and left[class] - (3 - i) or 0
      if size < 3 and source.metric == "auroc" then
        errors.raise(
          "%s: class '%s' has %d rows, and scoring needs 3",
          source.name,
          source.classes[class],
          size
        )
      end
    end
    local wanted = math.floor(options[PARTS[i]] * known + 0.5)
    shares[i] = apportion(math.min(wanted, i == 1 and options.max_validation or wanted), sizes, room)
    for class, share in ipairs(shares[i]) do
      left[class], held_out = left[class] - share, held_out + share
    end
  end
  if held_out == 0 then
    errors.raise("%s: no class has the 3 rows that it needs to be trained on and scored", source.name)
  end
  local weights = pool.tail(#sizes, options.labelled_imbalance)
  for class, size in ipairs(left) do
    weights[class] = weights[class] * size
  end
  local count = label_count(labels, #rows - held_out, known - held_out, #sizes)
  shares[3] = apportion(count, weights, left)
  return shares
end

---Row numbers in random order, from the current stream.
---@param source hm.Source
---@param labels integer|string|nil
---@param options table<string, any>
---@return table<"labelled"|"unlabelled"|"validation"|"test", hm.Tensor>
return function(source, labels, options)
  local order = pool.outside_test(source, random.randperm(#source.labels))
  if (options.sample or 0) > 0 and options.sample < #order then
    local sample = pool.fixed_order(source):narrow(1, 1, options.sample)
    order = order[constructors.zeros(#source.labels, "u8"):index_fill_(1, sample, 1):index_select(1, order)]
  end
  local shuffled = source.labels[order]
  local sizes = shuffled:bincount(#source.classes):tolist()
  local shares = class_shares(source, shuffled, sizes, labels, options)

  -- A stable sort lists the rows without a label, then each class's rows in their random order.
  local by_class, part = shuffled:argsort(), constructors.zeros(#order, "i32")
  local first = shuffled:eq(0):sum():item() + 1
  for class, size in ipairs(sizes) do
    local at = first
    for i in ipairs(PARTS) do
      part:index_fill_(1, by_class:narrow(1, at, shares[i][class]), i)
      at = at + shares[i][class]
    end
    first = first + size
  end

  local parts = { unlabelled = order[part:eq(0)] }
  for i, name in ipairs(PARTS) do
    parts[name] = order[part:eq(i)]
  end
  if source.test_rows then -- without those of classes that were taken out
    parts.test = source.test_rows[source.labels[source.test_rows]:bool()]
  end
  return parts
end
