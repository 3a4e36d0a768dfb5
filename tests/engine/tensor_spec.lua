-- The tensor API, as expressions and the values that they give.
local hm = require("halfmoon")
local support = require("tests.support")

local NAN, INF = 0 / 0, math.huge

-- Runs code that can use x, v, labels and mask, all fresh.
local function evaluate(code)
  local chunk = loadstring("return " .. code) or assert(loadstring(code))
  local scope = {
    hm = hm,
    x = hm.tensor({ { 1, 5, 3 }, { 4, 2, 6 } }),
    v = hm.tensor({ 3, -1, 4, 1 }),
    labels = hm.tensor({ 2, 0, 3, 2 }, "i32"),
    mask = hm.tensor({ true, false, true, false }),
  }
  return setfenv(chunk, setmetatable(scope, { __index = _G }))()
end

-- { code, value, type of the tensor if not f32 }
local GIVES = {
  constructors = {
    { "hm.tensor(2.5)", 2.5 },
    { "hm.tensor({ { true }, { false } })", { { 1 }, { 0 } }, "u8" },
    { "hm.tensor(x, 'i32')[1]", { 1, 5, 3 }, "i32" },
    { "hm.tensor(x):zero_() return x[1]", { 1, 5, 3 } },
    { "hm.tensor({ {}, {} }).shape", { 2, 0 } },
    { "hm.zeros(1, 2, 'i32')", { { 0, 0 } }, "i32" },
    { "hm.ones({ 2 }, 'bf16')", { 1, 1 }, "bf16" },
    { "hm.full({ 2 }, 0.5)", { 0.5, 0.5 } },
    { "hm.full(2, true)", { 1, 1 }, "u8" },
    { "hm.full_like(labels, 7)", { 7, 7, 7, 7 }, "i32" },
    { "hm.ones_like(v) + hm.zeros_like(v)", { 1, 1, 1, 1 } },
    { "(hm.rand_like(x) + hm.randn_like(x)).shape", { 2, 3 } },
    { "hm.arange(3)", { 1, 2, 3 }, "i32" },
    { "hm.arange(0)", {}, "i32" },
    { "hm.arange(5, 0, -2)", { 5, 3, 1 }, "i32" },
    { "hm.arange(0, 0.3, 0.1)", { 0, 0.1, 0.2, 0.3 } },
    { "hm.linspace(1, 0, 3)", { 1, 0.5, 0 } },
    { "hm.linspace(2, 9, 1)", { 2 } },
    { "hm.eye(2)", { { 1, 0 }, { 0, 1 } } },
    { "hm.one_hot(labels, 3)", { { 0, 1, 0 }, { 0, 0, 0 }, { 0, 0, 1 }, { 0, 1, 0 } } },
    { "hm.one_hot(2, 3)", { 0, 1, 0 } },
  },
  properties = {
    {
      "{ x:dim(), x.ndim, x:numel(), #x, x:size(-1), x.shape, x:size() }",
      { 2, 2, 6, 2, 3, { 2, 3 }, { 2, 3 } },
    },
    { "{ x.dtype, x.device, x.requires_grad, x:shape_text() }", { "f32", "cpu", false, "[2, 3]" } },
    { "{ type(x:numel()), type(labels[1]:item()) }", { "number", "number" } },
    { "{ hm.is_tensor(x), hm.is_tensor({}), x == nil, x == x }", { true, false, false, true } },
    { "{ x:equal(x:clone()), x:equal(x + 1), x:equal(x:t()) }", { true, false, false } },
    {
      "{ v:allclose(v + 1e-7), v:allclose(v + 1e-3), v:allclose(v / 0), (v / 0):allclose(v / 0) }",
      { true, false, false, true },
    },
  },
  arithmetic = {
    { "2 * v - v / 2 + 1", { 5.5, -0.5, 7, 2.5 } },
    { "-v ^ 2", { -9, -1, -16, -1 } },
    { "2 ^ v % 3", { 2, 0.5, 1, 2 } },
    { "v % math.huge", { 3, INF, 4, 1 } },
    { "x + { 10, 20, 30 }", { { 11, 25, 33 }, { 14, 22, 36 } } },
    { "labels * 2 + 1", { 5, 1, 7, 5 }, "i32" },
    { "labels + 0.5", { 2.5, 0.5, 3.5, 2.5 } },
    { "labels / 2", { 1, 0, 1.5, 1 } },
    { "mask + mask", { 2, 0, 2, 0 } },
    { "1 - mask", { 0, 1, 0, 1 } },
    { "v:bfloat16() * 2", { 6, -2, 8, 2 }, "bf16" },
    { "(v * 0.6):int()", { 1, 0, 2, 0 }, "i32" },
    { "v:clamp(0, 3)", { 3, 0, 3, 1 } },
    { "labels:clamp(nil, 2)", { 2, 0, 2, 2 }, "i32" },
    { "v:lerp(1, 0.25)", { 2.5, -0.5, 3.25, 1 } },
    { "v:square():rsqrt():reciprocal()", { 3, 1, 4, 1 } },
    { "v:max(labels)", { 3, 0, 4, 2 } },
    { "v:weighted(mask)", { 3, 0, 4, 0 } },
    { "hm.exp(hm.zeros(1))", { 1 } },
    { "x:matmul(x.T)", { { 35, 32 }, { 32, 56 } } },
    { "{ x:mv(x[1]), x:select(2, 1):matmul(x), v:dot(v) }", { { 35, 32 }, { 17, 13, 27 }, 27 } },
    { "hm.normalize(hm.tensor({ { 3 }, { 4 } }), 1)", { { 0.6 }, { 0.8 } } },
    { "hm.cross_entropy(hm.zeros(2, 2), { 2, 0 })", { math.log(2), 0 } },
    {
      "hm.cross_entropy(hm.tensor({ { 0, 0, -math.huge } }), hm.tensor({ { 0.3, 0.7, 0 } }))",
      { math.log(2) },
    },
  },
  masks = {
    { "v:ge(3)", { 1, 0, 1, 0 }, "u8" },
    { "labels:bool():logical_and(mask:logical_not())", { 0, 0, 0, 1 }, "u8" },
    { "mask:logical_or(labels)", { 1, 0, 1, 1 }, "u8" },
    { "{ v:log():isnan(), (v / labels):isfinite() }", { { 0, 1, 0, 0 }, { 1, 0, 1, 1 } } },
    { "hm.where(mask, 1, v)", { 1, -1, 1, 1 } },
    { "labels:where(mask, 0)", { 2, 0, 3, 0 }, "i32" },
    { "v:masked_fill(mask, -math.huge)", { -INF, -1, -INF, 1 } },
    { "x:masked_select(hm.tensor({ true, false, true }))", { 1, 3, 4, 6 } },
    { "x:gt(4):nonzero()", { 2, 6 }, "i32" },
    { "hm.zeros(3):nonzero()", {}, "i32" },
    { "{ mask:any(), mask:all(), x:gt(1):all(2), hm.zeros(0):all() }", { 1, 0, { 0, 1 }, 1 } },
  },
  reductions = {
    {
      "{ x:sum(), x:sum(1), x:sum(-1, true), x:sum({ 1, -1 }) }",
      { 21, { 5, 7, 9 }, { { 9 }, { 12 } }, 21 },
    },
    { "{ x:mean(), x:mean(2), mask:mean(), hm.zeros(0):mean() }", { 3.5, { 3, 4 }, 0.5, NAN } },
    { "hm.cat({ hm.zeros(256), hm.full(1, 512) }):bfloat16():mean()", 1.9921875, "bf16" },
    { "{ x:var(), x:var(2, false), x:std(2) }", { 3.5, { 8 / 3, 8 / 3 }, { 2, 2 } } },
    { "{ hm.ones(1):var(), hm.zeros(0):var() }", { NAN, NAN } },
    {
      "{ v:norm(), v:norm(1), v:norm(math.huge), x:norm(1, 2), hm.zeros(2):norm() }",
      { 27 ^ 0.5, 9, 4, { 9, 12 }, 0 },
    },
    { "{ x:max(), x:min(), x:argmax(), x:argmin(2), v:log():max() }", { 6, 1, 6, { 1, 2 }, NAN } },
    { "{ x:max(1) }", { { 4, 5, 6 }, { 2, 1, 2 } } },
    { "{ x:min(2, true) }", { { { 1 }, { 2 } }, { { 1 }, { 2 } } } },
    { "{ x:amax(2), x:amin(1) }", { { 5, 6 }, { 1, 2, 3 } } },
    { "{ v:median(), x:median(2) }", { 1, { 3, 4 }, { 3, 1 } } },
    { "{ v:sort(1, true) }", { { 4, 3, 1, -1 }, { 3, 1, 4, 2 } } },
    { "{ x:topk(2) }", { { { 5, 3 }, { 6, 4 } }, { { 2, 3 }, { 3, 1 } } } },
    { "{ labels:topk(2, 1, false) }", { { 0, 2 }, { 2, 1 } } },
    {
      "{ v:quantile(0), v:quantile(0.5), v:quantile(1), x:quantile(0.25, 2) }",
      { -1, 2, 4, { 2, 3 } },
    },
    { "{ v:log():median(), v:log():quantile(0.25) }", { NAN, NAN } },
    { "labels:cumsum(1)", { 2, 2, 5, 7 }, "i32" },
    { "x:softmax():sum(2)", { 1, 1 } },
    {
      "{ labels:bincount(), labels:bincount(4), labels:bincount(v) }",
      { { 0, 2, 1 }, { 0, 2, 1, 0 }, { 0, 4, 4 } },
    },
    { "hm.zeros(0, 'i32'):bincount(2)", { 0, 0 } },
  },
  shapes = {
    { "x:t():reshape(-1)", { 1, 4, 5, 2, 3, 6 } },
    { "x:view({ 3, 2 })[2]", { 3, 4 } },
    { "hm.zeros(2, 3, 4):permute(3, 1, -2).shape", { 4, 2, 3 } },
    {
      "{ hm.zeros(2, 3, 4):flatten(2).shape, hm.zeros(0, 3):flatten(-1).shape }",
      { { 2, 12 }, { 0, 3 } },
    },
    {
      "{ hm.zeros(1, 2, 1):squeeze().shape, hm.zeros(1, 2, 1):squeeze(-1).shape }",
      { { 2 }, { 1, 2 } },
    },
    { "x[1]:expand_as(x)", { { 1, 5, 3 }, { 1, 5, 3 } } },
    {
      "{ v:split(3), v:split({ 1, 0, 3 }) }",
      { { { 3, -1, 4 }, { 1 } }, { { 3 }, {}, { -1, 4, 1 } } },
    },
    { "x:chunk(2, 2)", { { { 1, 5 }, { 4, 2 } }, { { 3 }, { 6 } } } },
    { "hm.cat({ v, labels })", { 3, -1, 4, 1, 2, 0, 3, 2 } },
    { "hm.stack({ x[1], x[2] }, -1):equal(x.T)", true },
    { "hm.cat(hm.arange(300):split(1)):equal(hm.arange(300))", true },
  },
  indexing = {
    { "{ x[2], x[-1][1], x[{ 1, 2 }], v[v:argmax()] }", { { 4, 2, 6 }, 4, 5, 4 } },
    { "{ v[mask], v[labels[mask]], x[x:gt(4)] }", { { 3, 4 }, { -1, 4 }, { 5, 6 } } },
    { "x:index_select(2, { 3, 1 })", { { 3, 1 }, { 6, 4 } } },
    { "x:gather(2, { { 3 }, { 1 } })", { { 3 }, { 4 } } },
    { "x:scatter(2, { { 3 }, { 1 } }, 0)", { { 1, 5, 0 }, { 0, 2, 6 } } },
    { "v:scatter_add(1, { 1, 1 }, { 2, 3 })", { 8, -1, 4, 1 } },
    { "x:index_fill(-1, { 1, 3 }, 9)", { { 9, 5, 9 }, { 9, 2, 9 } } },
    { "labels:index_add(1, { 2, 2, 2, 1 }, mask)", { 2, 2, 3, 2 }, "i32" },
  },
  ["changes in place"] = {
    { "x[1] = 0 x[{ 2, 2 }] = 9 return x", { { 0, 0, 0 }, { 4, 9, 6 } } },
    { "x[2] = { 7, 8, 9 } return x[2]", { 7, 8, 9 } },
    { "v[mask] = { 8, 9 } return v", { 8, -1, 9, 1 } },
    { "labels[mask] = 7 return labels", { 7, 0, 7, 2 }, "i32" },
    { "x.T[x.T:gt(3)] = 0 return x", { { 1, 0, 3 }, { 0, 2, 0 } } },
    { "x:narrow(2, 2, 1):mul_(10) return x", { { 1, 50, 3 }, { 4, 20, 6 } } },
    { "v:narrow(1, 2, 3):copy_(v:narrow(1, 1, 3)) return v", { 3, 3, -1, 4 } },
    { "local m = x:narrow(2, 1, 2) return m:add_(m.T)", { { 2, 9 }, { 9, 4 } } },
    { "v:index_copy_(1, { 4, 3, 2, 1 }, v)", { 1, 4, -1, 3 } },
    { "v:clamp_(0):lerp_(0, 0.5):masked_fill_(mask, 7)", { 7, 0, 7, 0.5 } },
    { "x:detach():fill_(2) return x[1]", { 2, 2, 2 } },
    { "pcall(v.index_fill_, v, 1, { 1, 9 }, 0) return v", { 3, -1, 4, 1 } },
  },
  text = {
    { "tostring(x)", "[[1, 5, 3],\n [4, 2, 6]]\n(f32 [2, 3])" },
    { "tostring(v / 8)", "[ 0.3750, -0.1250,  0.5000,  0.1250]  (f32 [4])" },
    { "tostring(hm.arange(99))", "[ 1,  2,  3, ..., 97, 98, 99]  (i32 [99])" },
    { "'sum ' .. v:requires_grad_():sum()", "sum 7  (f32 [] with grad)" },
    { "tostring(hm.zeros(0, 2))", "[]  (f32 [0, 2])" },
  },
}

local REFUSED = {
  { "x + v", "add: shapes [2, 3] and [4] do not broadcast" },
  { "x:summ()", "did you mean 'sum'?" },
  { "hm.zeroes(2)", "did you mean 'zeros'?" },
  { "hm.zeros(2, 'f64')", "unknown type 'f64'" },
  { "x.sum()", "methods are called with ':'" },
  { "v < 1", "use :lt" },
  { "v == 1", "use :eq" },
  { "x[0]", "indices count from 1" },
  { "x[3]", "index 3 is outside dimension 1 of shape [2, 3]" },
  { "x[mask]", "a mask of shape [4] does not fit shape [2, 3]" },
  { "x:item()", "needs one element, got shape [2, 3]" },
  { "x:sum(1, 2)", "'keepdim' must be true or false" },
  { "x:sum(true)", "'dim' must be a number" },
  { "x:squeeze(0 / 0)", "whole number" },
  { "x:permute(1, 1)", "needs each dimension" },
  { "v:norm(0)", "'p' must be a number above 0" },
  { "v:split({ 1, 2 })", "do not cover" },
  { "v:split(0)", "at least 1" },
  { "v:quantile(2)", "q from 0 to 1" },
  { "hm.zeros(0):median()", "is empty" },
  { "v:weighted(v:unsqueeze(2))", "shapes [4] and [4, 1] differ" },
  { "hm.one_hot(labels, 2)", "label 3 is outside 0..2" },
  { "hm.one_hot(labels, 3.5)", "whole number" },
  { "hm.cross_entropy(x, x.T)", "take labels [N] or probabilities [2, 3], got [3, 2]" },
  { "hm.tensor({ { 1, 2 }, { 3 } })", "must have 2 entries" },
  { "hm.tensor({ v, v })", "hm.stack joins tensors" },
  { "hm.zeros(-1)", "negative size" },
  { "hm.zeros(2 ^ 22, 2 ^ 21)", "out of memory" },
  { "hm.zeros(2 ^ 30, 0):tolist()", "limit of" },
  { "hm.zeros(2 ^ 30, 0):split(1)", "limit of" },
  { "hm.randint(2 ^ 31 - 2, 2 ^ 31, { 1 })", "fit in i32" },
  { "labels:div_(2)", "an f32 result does not fit in a tensor of i32" },
  { "labels:lerp_(1, 0.5)", "an f32 result does not fit in a tensor of i32" },
  { "x[1]:add_(x)", "a result of shape [2, 3] does not fit in [3]" },
  { "v:expand(2, 4):zero_()", "cannot write to an expanded tensor" },
  { "x.shape = { 6 }", "cannot set 'shape'" },
}

for group, rows in pairs(GIVES) do
  describe(group, function()
    for _, row in ipairs(rows) do
      it(row[1], function()
        local result = evaluate(row[1])
        support.close(result, row[2], 1e-6)
        if hm.is_tensor(result) then
          assert.equal(row[3] or "f32", result.dtype)
        end
      end)
    end
  end)
end

describe("refuses", function()
  for _, row in ipairs(REFUSED) do
    it(row[1], function()
      support.fails(row[2], evaluate, row[1])
    end)
  end
end)
