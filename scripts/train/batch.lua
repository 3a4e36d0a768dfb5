-- One step's rows. They depend on the seed and the step alone, so methods under one seed see the
-- same batches, and views are made only when a method reads them.
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local ops = require("halfmoon.engine.ops")
local random = require("halfmoon.engine.random")

---@class hm.Batch
---@field step integer
---@field x hm.Rows the weak view of the labelled rows
---@field y hm.Tensor their labels
---@field index hm.Tensor the unlabelled rows' places in the pool
---@field plain hm.Rows the unlabelled rows as they are; `weak`, `strong` and `tta` are their views
---@field weak hm.Rows
---@field strong hm.Rows
---@field tta hm.Rows

---The rows of step `step`, from back-to-back shuffles of 1..total.
local function sample(seed, purpose, total, size, step, device)
  if size >= total then
    return ops.arange_(create.unfilled({ total }, "i32", device), 1, 1)
  end
  return random.with(seed, purpose, 0, random.shuffled, total, size, (step - 1) * size, device)
end

---@param run hm.Run
---@param step integer
---@return hm.Batch
return function(run, step)
  local seed, train, data = run.config.seed, run.config.train, run.data
  ---Rows that stream from disk are read one step ahead. `before` training rows precede these.
  local function draw(purpose, total, size, before)
    for ahead = 0, data.training.prefetch and 1 or -1 do
      data.training:prefetch(sample(seed, purpose, total, size, step + ahead, data.index_device) + before)
    end
    return sample(seed, purpose, total, size, step, data.index_device)
  end
  local labelled = draw("labelled rows", data.labelled, train.batch, 0)
  local makers = {}
  function makers.x()
    return random.with(seed, "labelled view", step, data.view, data, "weak", labelled)
  end
  local index, rows -- of the unlabelled batch, in the pool and in the training part
  local function draw_unlabelled()
    if data.unlabelled == 0 then
      errors.raise("every training row is labelled, so this method has nothing to add; lower --labels")
    end
    index = index or draw("unlabelled rows", data.unlabelled, train.unlabelled_batch, data.labelled)
    return index
  end
  function makers.index()
    return draw_unlabelled():to(data.labels.device)
  end
  for name in pairs(data.views) do
    makers[name] = function()
      rows = rows or draw_unlabelled() + data.labelled
      return random.with(seed, name .. " view", step, data.view, data, name, rows)
    end
  end

  return setmetatable({ step = step, y = data.labels:index_select(1, labelled) }, {
    __index = function(batch, key)
      if not makers[key] then
        errors.raise(
          "%s",
          names.unknown("field of the batch", key, { "step", "y", unpack(names.sorted(makers)) })
        )
      end
      batch[key] = makers[key]()
      return batch[key]
    end,
  })
end
