-- Puts one row of the conformance table through every check that applies to it.
--
-- An op's entry lists its rows, and has
--   reference(inputs..., attributes...)  the result as an array; it may edit inputs that the op edits
--   verify(result, inputs..., attributes...)  instead, where there are several right answers
--   gives      the result's type, or "same" as the first input's; f32 by default
-- A row is { inputs, attributes }, where inputs.draw describes an input and false is an absent one, with
--   fails      part of the message that refuses it
--   gives, tolerance (also in the entry), and smooth = false where there is no derivative to check
--   widens     bf16 inputs give f32
local assert = require("luassert")
local ffi = require("ffi")
local array = require("tests.engine.conformance.array")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local inputs = require("tests.engine.conformance.inputs")
local ops = require("halfmoon.engine.ops")
local settings = require("halfmoon.engine.settings")
local statistics = require("halfmoon.engine.statistics")
local support = require("tests.support")

local SMALL, STEP, BF16_TOLERANCE = 64, 1e-6, 2e-2

local function largest(x)
  local most = 0
  for i = 1, #x do
    most = x[i] == x[i] and math.max(most, math.abs(x[i])) or math.huge
  end
  return most
end

-- Errors are relative to each element, or to `scale` (1 by default) where that is larger.
local function compare(what, actual, expected, tolerance, scale)
  assert.same(expected.shape, actual.shape, what .. ": shape")
  for i = 1, #expected do
    local a, e = actual[i], inputs.round(expected[i], actual.dtype == "i32" and "i32" or "f32")
    if
      not (a == e or (a ~= a and e ~= e) or math.abs(a - e) / math.max(scale or 1, math.abs(e)) <= tolerance)
    then
      error(("%s: element %d is %.9g, expected %.9g"):format(what, i, a, e), 0)
    end
  end
end

local Case = {}
Case.__index = Case

local function new_case(name, entry, row, dtype)
  local op = C.hm_op_find(name)
  local case = {
    name = name,
    entry = entry,
    row = row,
    op = op,
    arrays = {},
    kinds = {},
    attributes = row[2] or {},
  }
  for kind in ffi.string(C.hm_op_get_inputs(op)):gmatch(":(%a%*?)") do
    case.kinds[#case.kinds + 1] = kind
  end
  math.randomseed(1)
  for i, about in ipairs(row[1]) do
    case.arrays[i] = about and inputs.draw(about, case.kinds[i] == "w" and "f32" or dtype)
  end
  case.tolerance = math.max(row.tolerance or entry.tolerance or 1e-5, dtype == "bf16" and BF16_TOLERANCE or 0)
  return setmetatable(case, Case)
end

-- Calls `f` as the op is called.
function Case:call(f, operands, ...)
  local arguments = { ... }
  for _, list in ipairs({ self.kinds[1] == "s*" and { operands } or operands, self.attributes }) do
    for _, value in ipairs(list) do
      arguments[#arguments + 1] = value
    end
  end
  return f(unpack(arguments))
end

-- The reference's result and what it left in the inputs, with input `which` replaced.
function Case:reference(which, replacement)
  local operands = {}
  for i, x in ipairs(self.arrays) do
    operands[i] = i == which and replacement or self.kinds[i] == "w" and x and array.copy(x) or x
  end
  return self:call(self.entry.reference, operands), operands
end

function Case:tensors(layout)
  local tensors = {}
  for i, x in ipairs(self.arrays) do
    tensors[i] = x and inputs.tensor(x, self.kinds[i] == "w" and "contiguous" or layout)
  end
  return tensors
end

function Case:check_result(what, result, tensors, tolerance, scale)
  if self.entry.verify then
    self:call(self.entry.verify, self.arrays, inputs.read(result))
  else
    compare(what, inputs.read(result), self.expected, tolerance or self.tolerance, scale)
  end
  for i, tensor in pairs(tensors) do
    if tensor and not rawequal(tensor, result) then
      compare(
        what .. ", input " .. i,
        inputs.read(tensor),
        self.after[i],
        self.kinds[i] == "w" and self.tolerance or 0
      )
    end
  end
end

-- Runs forward, and backward from `self.weights` to the inputs listed in `wanted`.
function Case:run(layout, wanted)
  local tensors, gradients = self:tensors(layout), {}
  for _, i in ipairs(wanted) do
    tensors[i]:requires_grad_()
  end
  local result = self:call(ops[self.name], tensors)
  local outputs = { result }
  if #wanted > 0 then
    result:backward(inputs.tensor(self.weights, layout))
  end
  for _, i in ipairs(wanted) do
    outputs[#outputs + 1] = assert(tensors[i].grad)
    gradients[i] = inputs.read(tensors[i].grad)
  end
  return {
    result = result,
    tensors = tensors,
    gradients = gradients,
    digest = statistics.digest(outputs),
  }
end

-- Central differences of the reference: along each element of a small input, else one random direction.
function Case:check_slopes(i, gradient)
  local x = self.arrays[i]
  assert.same(x.shape, gradient.shape)
  local by_element = #x <= SMALL and #self.expected <= 4 * SMALL and #self.arrays <= 4
  for trial = 1, by_element and #x or 1 do
    local direction = array.copy(x, function(_, j)
      return by_element and (j == trial and 1 or 0) or math.random() * 2 - 1
    end)
    local slope = 0
    for sign = -1, 1, 2 do
      local moved = array.copy(x, function(value, j)
        return value + sign * STEP * direction[j]
      end)
      slope = slope
        + sign * array.dot(self:reference(i, moved), 1, self.weights, 1, #self.weights) / (2 * STEP)
    end
    local scale = math.max(1, math.sqrt(array.dot(gradient, 1, gradient, 1, #x)))
    local found = { array.dot(gradient, 1, direction, 1, #x), shape = {} }
    compare(
      ("slope %d of input %d"):format(trial, i),
      found,
      { slope, shape = {} },
      3 * self.tolerance,
      scale
    )
  end
end

function Case:differentiable_inputs()
  local wanted = {}
  local smooth = C.hm_op_is_differentiable(self.op)
    and self.row.smooth ~= false
    and largest(self.expected) < 1e30
  for i, x in ipairs(self.arrays) do
    smooth = smooth and (not x or largest(x) < 1e30)
    if x and x.dtype == "f32" and not (self.kinds[i] or ""):find("^[imw]$") then
      wanted[#wanted + 1] = i
    end
  end
  return smooth and wanted or {}
end

-- Another way to the same result and gradients.
function Case:check_variant(what, layout, wanted, base, loose)
  local run = self:run(layout, wanted)
  local scale = loose and largest(self.expected) < math.huge and math.max(1, largest(self.expected)) or nil
  self:check_result(what, run.result, run.tensors, loose, scale)
  for i, gradient in pairs(run.gradients) do
    local expected = base.gradients[i]
    compare(
      what .. ", gradient " .. i,
      gradient,
      expected,
      loose or self.tolerance,
      math.max(1, largest(expected))
    )
  end
  return run
end

function Case:check_threads(wanted, digest)
  for threads = 2, 3 do
    assert.equal(digest, settings.with({ threads = threads }, self.run, self, "contiguous", wanted).digest)
  end
end

function Case:check_fusion(wanted, base)
  errors.finally(
    C.hm_set_fusion,
    C.hm_set_fusion(false),
    self.check_variant,
    self,
    "composed",
    "padded",
    wanted,
    base
  )
  settings.with({ precision = "bf16" }, function()
    self:check_threads(
      wanted,
      self:check_variant("bf16 products", "contiguous", wanted, base, BF16_TOLERANCE).digest
    )
  end)
  if #wanted > 2 then
    self:check_variant("all gradients but the first", "contiguous", { unpack(wanted, 2) }, base)
  end
end

function Case:check_in_place(result)
  local first = self.arrays[1]
  if self.kinds[1] ~= "s*" and result:has_shape(first.shape) and result.dtype == first.dtype then
    for _, layout in ipairs({ "contiguous", "transposed" }) do
      local tensors = self:tensors(layout)
      self:call(ops[self.name .. "_"], tensors)
      self:check_result("in place, " .. layout, tensors[1], tensors)
    end
  end
end

function Case:check_all()
  local wanted = self:differentiable_inputs()
  self.weights = inputs.draw(self.expected.shape or {}, "f32")
  local base = self:run("contiguous", wanted)
  self:check_result("result", base.result, base.tensors)
  local gives = self.row.gives or self.entry.gives or "f32"
  assert.equal(gives == "same" and self.arrays[1].dtype or gives, base.result.dtype)
  for _, i in ipairs(wanted) do
    self:check_slopes(i, base.gradients[i])
  end
  self:check_variant("padded", "padded", { wanted[1] }, base)
  self:check_variant("transposed", "transposed", { wanted[#wanted] }, base)
  self:check_threads(wanted, base.digest)
  if C.hm_op_is_fused(self.op) then
    self:check_variant("without history", "contiguous", {}, base)
    self:check_fusion(wanted, base)
  end
  self:check_in_place(base.result)
end

function Case:expect()
  self.expected, self.after = {}, self.arrays
  if self.entry.reference then
    self.expected, self.after = self:reference()
  end
  return self
end

local function check_row(name, entry, row)
  local case = new_case(name, entry, row, "f32")
  if row.fails then
    local message = support.fails(row.fails, function()
      case:call(ops[name], case:tensors("contiguous"))
      errors.check(C.hm_device_synchronise(settings.device)) -- a GPU finds a bad index later
    end)
    assert.truthy(message:find(name .. ": ", 1, true), message)
    return
  end
  case:expect():check_all()
  if rawequal(row, entry[1]) and not row[1][1].dtype then -- an op's first row runs on bf16 inputs too
    case = new_case(name, entry, row, "bf16"):expect()
    local run = case:run("transposed", {})
    case:check_result("bf16 inputs", run.result, run.tensors)
    local gives = row.gives or entry.gives or "f32"
    assert.equal((gives == "same" or gives == "f32") and not row.widens and "bf16" or gives, run.result.dtype)
  end
end

return function(name, entry, row)
  settings.with({ threads = 1, precision = "f32" }, check_row, name, entry, row)
end
