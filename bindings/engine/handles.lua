-- Lua's hold on tensors. A tensor is a (slot, generation) pair; the slot holds the C reference.
--
-- A reference is given back in one of three ways: when the module call that made it returns, when
-- the training step ends if it has a history, or once Lua has dropped it. The last is found by a
-- sweep that only `own` and `collect` start, so a raw pointer is safe until one of them is called.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")

local handles = {}

---@type any
local Handle = ffi.typeof("struct { const int32_t hm_slot, hm_generation; }")
handles.ctype = Handle

local pointers, generations, free_slots = {}, {}, {}
local owners = setmetatable({}, { __mode = "v" })
local slot_count, held = 0, 0

-- The collector cannot see tensors' bytes, so they set its pace here.
local LEAST_BYTES, LEAST_HANDLES = 2 ^ 24, 2 ^ 13
local bytes_due, handles_due = LEAST_BYTES, LEAST_HANDLES

---@param value any
---@return boolean
function handles.is_tensor(value)
  return type(value) == "cdata" and ffi.istype(Handle, value)
end

---@param tensor any
---@return boolean
function handles.is_live(tensor)
  return generations[tensor.hm_slot] == tensor.hm_generation and pointers[tensor.hm_slot] ~= false
end

---The C tensor, borrowed.
---@param tensor any
---@return ffi.cdata*
function handles.pointer(tensor)
  if not handles.is_tensor(tensor) then
    errors.raise("expected a tensor, got %s (methods are called with ':')", type(tensor))
  elseif not handles.is_live(tensor) then
    errors.raise(
      "this tensor was freed when its training step or module call ended; "
        .. "use :detach() on a value that you want to keep"
    )
  end
  return pointers[tensor.hm_slot]
end

---A C array of the tensors' pointers, borrowed.
---@param tensors hm.Tensor[]
---@return ffi.cdata*
function handles.pointers(tensors)
  local array = ffi.new("hm_tensor *[?]", #tensors)
  for i = 1, #tensors do
    array[i - 1] = handles.pointer(tensors[i])
  end
  return array
end

local function release(slot)
  C.hm_tensor_release(pointers[slot])
  pointers[slot], generations[slot] = false, (generations[slot] + 1) % 2 ^ 31
  free_slots[#free_slots + 1] = slot
  held = held - 1
end

---Frees every tensor that Lua no longer refers to.
function handles.collect()
  collectgarbage()
  for slot = 1, slot_count do
    if pointers[slot] and not owners[slot] then
      release(slot)
    end
  end
  local used = C.hm_memory_used()
  bytes_due = used + math.max(LEAST_BYTES, used / 2, 4096 * collectgarbage("count"))
  handles_due = held + math.max(LEAST_HANDLES, held, 4 * collectgarbage("count"))
end

-- Stacks of slot, generation, slot, ...: they do not keep a tensor that Lua has dropped.
local temporaries, module_depth = {}, 0 -- of the module calls in progress
local with_history, step_depth = {}, 0

local function track(slot)
  local stack = module_depth > 0 and temporaries
    or step_depth > 0 and C.hm_tensor_has_history(pointers[slot]) and with_history
  if stack then
    local top = #stack
    stack[top + 1], stack[top + 2] = slot, generations[slot]
  end
end

---Empties a stack down to `base`, and frees its tensors except those in the slots `kept`.
---@return integer[] survivors slots
local function unwind(stack, base, kept)
  local survivors = {}
  for i = #stack, base + 2, -2 do
    local slot, generation = stack[i - 1], stack[i]
    stack[i], stack[i - 1] = nil, nil
    if kept[slot] == generation then
      survivors[#survivors + 1] = slot
    elseif generations[slot] == generation then
      release(slot)
    end
  end
  return survivors
end

---Takes over a reference, or raises the engine's error. The tensor lives while Lua refers to it.
---@param pointer ffi.cdata*
---@return hm.Tensor
function handles.own(pointer)
  errors.check(pointer)
  local slot = free_slots[#free_slots]
  if slot then
    free_slots[#free_slots] = nil
  else
    slot_count = slot_count + 1
    slot, generations[slot_count] = slot_count, 1
  end
  local tensor = Handle(slot, generations[slot])
  pointers[slot], owners[slot], held = pointer, tensor, held + 1
  if held > handles_due or C.hm_memory_used() > bytes_due then
    handles.collect()
  end
  errors.poll_interrupt()
  return tensor
end

---As `own`, for an op's result, which a module call or a step may free.
---@param pointer ffi.cdata*
---@return hm.Tensor
function handles.result(pointer)
  ---@type any
  local tensor = handles.own(pointer)
  track(tensor.hm_slot)
  return tensor
end

---The tensor, or a copy of it on the CPU, for C functions that read its elements directly.
---@param tensor hm.Tensor
---@return hm.Tensor
function handles.on_host(tensor)
  local pointer = handles.pointer(tensor)
  return C.hm_tensor_device(pointer) == C.HM_CPU and tensor
    or handles.own(C.hm_tensor_copy_to(pointer, C.HM_CPU))
end

local function mark(kept, value)
  if handles.is_tensor(value) then
    kept[value.hm_slot] = handles.is_live(value) and value.hm_generation or kept[value.hm_slot]
  elseif type(value) == "table" and not kept[value] then
    kept[value] = true
    for _, item in next, value do
      mark(kept, item)
    end
  end
end

local function leave_module(base, ok, ...)
  module_depth = module_depth - 1
  local kept = {}
  mark(kept, { ... })
  for _, slot in ipairs(unwind(temporaries, base, kept)) do
    track(slot)
  end
  if not ok then
    error((...), 0)
  end
  return ...
end

---Calls `body(...)`, and frees the results of its ops except those it returns.
---@param body function
---@param ... any
---@return any ...
function handles.module_call(body, ...)
  module_depth = module_depth + 1
  return leave_module(#temporaries, pcall(body, ...))
end

local function leave_step(base)
  step_depth = step_depth - 1
  unwind(with_history, base, {})
end

---Calls `body(...)`, and then frees every tensor with a history that it made.
---@param body function
---@param ... any
---@return any ...
function handles.step(body, ...)
  step_depth = step_depth + 1
  return errors.finally(leave_step, #with_history, body, ...)
end

-- When the program ends, so that a leak checker sees only real leaks.
handles.at_exit = ffi.gc(ffi.new("char[1]"), function()
  for slot = 1, slot_count do
    if pointers[slot] then
      release(slot)
    end
  end
end)

return handles
