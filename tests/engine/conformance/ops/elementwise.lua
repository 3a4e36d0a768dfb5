local ffi = require("ffi")
local array = require("tests.engine.conformance.array")
local inputs = require("tests.engine.conformance.inputs")

ffi.cdef("double erf(double), log1p(double), nearbyint(double);")
local libm, of, whole, EXTREMES = ffi.C, inputs.of, inputs.whole, inputs.EXTREMES
local POSITIVE, LARGE = { 0.1, 3 }, 33001
local entries = {}

-- stylua: ignore
local UNARY = {
  neg = function(x) return -x end,
  abs = math.abs, floor = math.floor, ceil = math.ceil, round = libm.nearbyint,
  sign = function(x) return x > 0 and 1 or x < 0 and -1 or x end,
  exp = math.exp, log = math.log, log1p = libm.log1p, sqrt = math.sqrt,
  sin = math.sin, cos = math.cos, erf = libm.erf, tanh = math.tanh,
  sigmoid = function(x) return 1 / (1 + math.exp(-x)) end,
  relu = function(x) return x < 0 and 0 or x end,
  gelu = function(x) return x * (1 + libm.erf(x / math.sqrt(2))) / 2 end,
}
for name, formula in pairs(UNARY) do
  local range = (name:find("^log") or name == "sqrt") and POSITIVE or nil
  entries[name] = {
    reference = function(x)
      return array.copy(x, function(value)
        return formula(value)
      end)
    end,
    { { { 3, 7, range = range } } },
    { { { range = range } } },
    { { { 2, 0, 3 } } },
    { { { 37, range = { -500, 500 } } } },
    { { { 35, values = EXTREMES } } },
    { { whole(-9, 9, 5) } },
    { { { 5, dtype = "u8" } } },
  }
end
table.insert(entries.gelu, { { { LARGE, range = { -8, 8 } } } })
table.insert(entries.exp, { { { 181, 183 } } })

local function flag(condition)
  return condition and 1 or 0
end

-- stylua: ignore
local BINARY = {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  div = function(a, b) return a / b end,
  pow = math.pow,
  remainder = function(a, b)
    local rest = math.fmod(a, b)
    return rest ~= 0 and (rest < 0) ~= (b < 0) and rest + b or rest
  end,
  maximum = function(a, b) return (a > b or a ~= a) and a or b end,
  minimum = function(a, b) return (a < b or a ~= a) and a or b end,
  eq = function(a, b) return flag(a == b) end,
  ne = function(a, b) return flag(a ~= b) end,
  lt = function(a, b) return flag(a < b) end,
  le = function(a, b) return flag(a <= b) end,
  gt = function(a, b) return flag(a > b) end,
  ge = function(a, b) return flag(a >= b) end,
}
for name, formula in pairs(BINARY) do
  local compares, real = #name == 2, name == "div" or name == "pow"
  local a, b = name == "pow" and POSITIVE or nil, (name == "div" or name == "remainder") and POSITIVE or nil
  local integers = not compares and not real and "i32" or nil
  entries[name] = {
    reference = function(x, y)
      return array.zip(x, y, formula)
    end,
    gives = compares and "u8" or "f32",
    { { { 3, 7, range = a }, { 3, 7, range = b } } },
    { { { 2, 1, 3, range = a }, { 4, 1, range = b } } },
    { { { 2, 3, 1, 2, 1, 2, range = a }, { 2, 1, 2, 2, range = b } } },
    { { { range = a }, { 19, range = b } } },
    { { { 0, 3 }, { 1, 3 } } },
    { { { 16, 1, values = EXTREMES }, of(EXTREMES) } },
    { { whole(-9, 9, 4, 5), of({ -3, -1, 1, 2, 7 }, "i32") }, gives = integers },
    { { whole(1, 9, 5), { 5, range = POSITIVE } } },
    { { { 5, dtype = "u8" }, whole(1, 3, 5) } },
    { { { 2, 3 }, { 2 } }, fails = "shapes [2, 3] and [2] do not broadcast" },
  }
  if not real then -- past 2^24, where f32 would round
    local row = { { of({ 2 ^ 24 + 1, 2 ^ 24 + 3 }, "i32"), of({ name == "mul" and 3 or 2 ^ 24 }, "i32") } }
    row.gives, row.tolerance = integers, 0
    table.insert(entries[name], row)
  end
end
table.insert(entries.add, { { { 181, 183 }, { 183 } } })
table.insert(entries.mul, { { { 181, 1 }, { 181, 183 } } })
table.insert(entries.lt, { { { LARGE }, {} } })

entries.where = {
  reference = function(mask, a, b)
    return array.build(array.broadcast(mask.shape, array.broadcast(a.shape, b.shape)), function(index)
      return array.at(array.at(mask, index) ~= 0 and a or b, index)
    end)
  end,
  { { { 3, 7, dtype = "u8" }, { 3, 7 }, { 3, 7 } } },
  { { { 4, 1, dtype = "u8" }, { 3 }, {} } },
  { { { LARGE, dtype = "u8" }, {}, { LARGE } } },
  { { { 0, dtype = "u8" }, {}, { 2, 1 } } },
  { { of(EXTREMES), of(EXTREMES), { 16 } } },
  { { whole(-1, 1, 9), whole(1, 9, 9), whole(1, 9) }, gives = "i32" },
  { { { 9, dtype = "u8" }, { 9, dtype = "u8" }, { 9, dtype = "u8" } }, gives = "u8" },
  { { { 9, dtype = "u8" }, { 9, dtype = "bf16" }, { 9, dtype = "bf16" } }, gives = "bf16" },
  { { { 9, dtype = "u8" }, whole(1, 9, 9), { 9 } } },
  { { { 2, dtype = "u8" }, { 2 }, { 3 } }, fails = "do not broadcast" },
}

return entries
