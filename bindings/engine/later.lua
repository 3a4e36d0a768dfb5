-- Reading a number from a GPU makes the host wait. During training, checks that only need the number
-- at some point queue up here, and are settled together between steps.
local create = require("halfmoon.engine.create")
local joining = require("halfmoon.engine.tensor.shape")

---@class hm.Queue
---@field step integer the step in progress
---@field values hm.Tensor[]
---@field calls { step: integer, callback: function, place: integer? }[]
---@field failed? integer the first step that may be wrong, after `settle` has raised an error

local later = {}

---@type hm.Queue?
local open

---@return hm.Queue
function later.new()
  return { step = 0, values = {}, calls = {} }
end

---Sends what follows to `queue`, or with nil runs it at once. Returns the previous queue.
---@param queue hm.Queue?
---@return hm.Queue?
function later.use(queue)
  queue, open = open, queue
  return queue
end

---Calls `callback` with the value of a tensor of one element.
---@param value hm.Tensor
---@param callback fun(value: number)
function later.read(value, callback)
  if not open or value.device == "cpu" then
    return callback(value:item())
  end
  open.values[#open.values + 1] = value:detach():float():reshape({ 1 })
  open.calls[#open.calls + 1] = { step = open.step, callback = callback, place = #open.values - 1 }
end

---Calls `callback` once the checks so far have passed.
---@param callback function
function later.after(callback)
  if not (open and open.calls[1]) then
    return callback()
  end
  open.calls[#open.calls + 1] = { step = open.step, callback = callback }
end

---Waits for the device once, and makes the queued calls in order.
function later.settle()
  local queue = open
  if not (queue and queue.calls[1]) then
    return
  end
  local values, calls = queue.values, queue.calls
  queue.values, queue.calls, queue.failed = {}, {}, calls[1].step
  local numbers = create.doubles(values[2] and joining.cat(values) or values[1])
  for _, call in ipairs(calls) do
    queue.failed = call.step
    call.callback(call.place and numbers[call.place])
  end
  queue.failed = nil
end

return later
