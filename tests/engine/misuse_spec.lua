-- Calls everything with wrong and odd arguments. A call may fail, but only with a message of ours
-- that points at the caller; it may not crash, hang or leak.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local hm = require("halfmoon")
local names = require("halfmoon.engine.names")

ffi.cdef("unsigned alarm(unsigned);")
local CALLS_EACH = tonumber(os.getenv("HALFMOON_MISUSE_CALLS")) or 250
local LEFT_OUT = {
  run = true,
  start = true,
  compare = true,
  bench = true,
  list = true,
  report = true,
  resume = true,
  replay = true,
  plot = true,
  help = true,
  save = true,
  configure = true,
}

local function stale_tensor()
  local inner
  hm.nn.module({
    forward = function()
      inner = hm.ones(2) + 1
    end,
  })()()
  return inner
end

local function tensors()
  local spent = hm.ones(3):requires_grad_():sum()
  spent:backward()
  -- stylua: ignore
  return {
    hm.tensor(2), hm.tensor(1, "i32"), hm.zeros(0), hm.zeros(0, 3), hm.zeros(3, 0, "i32"),
    hm.zeros(2 ^ 30, 0), hm.randn(3), hm.randn(3, 3), hm.randn(2, 3):t(),
    hm.randn(2, 3, 3), hm.ones(1, 1, 1, 1, 1, 2),
    hm.arange(3), hm.tensor({ { 1, 2, 3 }, { 3, 0, -1 } }, "i32"),
    hm.tensor({ 2 ^ 31 - 1, -2 ^ 31, 1 }, "i32"),
    hm.tensor({ true, false, true }), hm.ones(3, 3, "u8"), hm.randn(3, 3, "bf16"),
    hm.tensor({ 0 / 0, math.huge, -3e38 }), hm.ones(1):expand(3, 3), hm.ones(1):expand(2 ^ 21, 2 ^ 21),
    hm.randn(3, 3):requires_grad_(), hm.randn(3):requires_grad_() * 2, spent, stale_tensor(),
  }
end

local function oddities()
  local cycle = {}
  cycle[1] = cycle
  -- stylua: ignore
  return {
    0, 1, 1, 2, 3, -1, -2, 7, 0.5, -0.5, 2 ^ 31, -2 ^ 31, 2 ^ 53, 1e300, math.huge, -math.huge,
    0 / 0, true, false, "", "1", "f32", "i32", "relu", "%s\0", {}, { 1 }, { 2, 3 }, { 3, -1 },
    { 0 }, { { 1, 2 }, { 3 } }, { "a" }, { 0 / 0 },
    { 2 ^ 40 }, { lr = -1 }, { hm.ones(3), hm.ones(3) }, { hm.ones(3), 1 }, cycle, function() end,
    io.stdout, ffi.new("int[1]"), ffi.new("int64_t", 1), ffi.cast("void *", 0), hm.nn.ReLU(),
  }
end

local function targets()
  local all = {}
  for prefix, group in pairs({ ["hm."] = hm, ["hm.nn."] = hm.nn, ["hm.optim."] = hm.optim }) do
    for name, value in pairs(group) do
      all[prefix .. name] = type(value) == "function" and not LEFT_OUT[name] and value or nil
    end
  end
  for name, method in pairs(require("halfmoon.engine.tensor").methods) do
    all[":" .. name] = not rawequal(hm[name], method) and method or nil
  end
  for _, form in ipairs({
    "a + b",
    "a - b",
    "a * b",
    "a / b",
    "a ^ b",
    "a % b",
    "-a",
    "a[b]",
    "#a",
    "a .. b",
    "a < b",
  }) do
    all[form] = loadstring(
      "local a, b = ... if require('halfmoon').is_tensor(a) then local _ = " .. form .. " end",
      "=misuse_spec.lua"
    )
  end
  all["a[b] = c"] = function(a, b, c)
    if hm.is_tensor(a) then
      a[b] = c
    end
  end
  local nn = hm.nn
  for _, layer in ipairs({
    nn.Linear(3, 2),
    nn.LayerNorm(3),
    nn.Embedding(3, 2),
    nn.Dropout(),
    nn.Tanh(),
    nn.TransformerBlock(3, 1),
  }) do
    all[layer.class_name .. "()"] = layer
  end
  all.load_state_dict = function(state)
    nn.Linear(3, 2):load_state_dict(state)
  end
  return all
end

local function call(target, arguments, count)
  local result = target(unpack(arguments, 1, count))
  if hm.is_tensor(result) then
    assert(tostring(result))
    pcall(result.backward, result, select(2, pcall(result.detach, result)))
  end
end

-- Returns the first complaint about each target.
local function misuse_everything()
  local all, complaints = targets(), {}
  for _, name in ipairs(names.sorted(all)) do
    local pools, complaint = { tensors(), oddities() }, nil
    for _ = 1, CALLS_EACH do
      local arguments, count = {}, math.random(0, 4)
      for i = 1, count do
        local pool = pools[math.random() < (i == 1 and 0.75 or 0.35) and 1 or 2]
        arguments[i] = pool[math.random(#pool + 1)]
      end
      local ok, message = pcall(call, all[name], arguments, count)
      if
        not ok
        and (not tostring(message):find("^[^:]*misuse_spec%.lua:%d+: ") or message:find("attempt to"))
      then
        complaint = complaint or ("%s: %s"):format(name, tostring(message))
      end
    end
    complaints[#complaints + 1] = complaint
  end
  return table.concat(complaints, "\n")
end

it("survives wrong and odd arguments to every function", function()
  local before = hm.memory()
  local limit = C.hm_set_memory_limit(before + 2 ^ 26)
  ffi.C.alarm(600) -- a hang ends the process
  finally(function()
    ffi.C.alarm(0)
    C.hm_set_memory_limit(limit)
  end)
  math.randomseed(1)
  hm.manual_seed(1)
  assert.equal("", misuse_everything())
  jit.flush() -- compiled code may hold a tensor as a constant
  assert.is_true(hm.memory() <= before)
end)
