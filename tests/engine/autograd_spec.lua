local hm = require("halfmoon")
local settings = require("halfmoon.engine.settings")
local support = require("tests.support")

local close, fails = support.close, support.fails

describe("autograd", function()
  local x
  before_each(function()
    x = hm.tensor({ 1, -2, 3 }):requires_grad_()
  end)

  local SLOPES = {
    { "(x * x + x):sum()", { 3, -3, 7 } },
    { "(x:unsqueeze(2) * x):mean()", { 4 / 9, 4 / 9, 4 / 9 } },
    { "(x * x:detach()):sum()", { 1, -2, 3 } },
    { "x:max() + x[2] * 5", { 0, 5, 1 } },
    { "x:index_select(1, { 1, 1, 3 }):sum()", { 2, 0, 1 } },
    { "x:clamp(-1, 2):sum()", { 1, 0, 0 } },
    { "x:var()", { 1 / 3, -8 / 3, 7 / 3 } },
    { "x:quantile(0.75)", { 0.5, 0, 0.5 } },
    { "(x * 0):norm()", { 0, 0, 0 } },
    { "((x - 1) ^ 0 + (x - 1) ^ 2):sum()", { 0, -6, 4 } },
    { "(x:bfloat16() * 2):sum()", { 2, 2, 2 } },
    { "(x:gt(0) * x + x:int()):sum()", { 1, 0, 1 } },
    { "x:narrow(1, 1, 0):sum()", { 0, 0, 0 } },
    { "x[1]:backward() return x[1]", { 2, 0, 0 } },
  }
  for _, row in ipairs(SLOPES) do
    it("differentiates " .. row[1], function()
      local chunk = loadstring("return " .. row[1]) or assert(loadstring(row[1]))
      setfenv(chunk, { x = x })():backward()
      close(x.grad, row[2])
      assert.equal("f32", x.grad.dtype)
    end)
  end

  for _, activation in ipairs({ "none", "relu", "gelu" }) do
    it(("is exact through a wide layer (%s) when many rows have no gradient"):format(activation), function()
      local layer, rows = hm.nn.Linear(300, 220, { activation = activation }), hm.randn(203, 300)
      for _, share in ipairs({ 0, 0.4 }) do
        local grad = hm.randn(203, 220):relu() * hm.rand(203, 1):lt(share)
        local function gradients(forward)
          local input = rows:clone():requires_grad_()
          layer:zero_grad()
          settings.with({ precision = "f32" }, forward, input):backward(grad)
          return { input.grad:clone(), layer.weight.grad:clone(), layer.bias.grad:clone() }
        end
        local expected = gradients(function(input)
          local y = input:matmul(layer.weight.T) + layer.bias
          return activation == "none" and y or y[activation](y)
        end)
        for i, found in ipairs(gradients(layer)) do
          close((found - expected[i]):abs():max(), 0, 1e-4)
        end
      end
    end)
  end

  it("starts from a given gradient, and clears one", function()
    assert.is_nil(x.grad)
    x:mul(2):backward(hm.tensor({ 1, 2, 3 }, "i32"))
    close(x.grad, { 2, 4, 6 })
    x.grad = nil
    assert.is_nil(x.grad)
  end)

  it("gives each leaf a gradient that shares nothing", function()
    local y, start = hm.zeros(3):requires_grad_(), hm.ones(3)
    x:add(y):reshape(3):backward(start)
    x.grad:mul_(5)
    close({ x.grad, y.grad, start }, { { 5, 5, 5 }, { 1, 1, 1 }, { 1, 1, 1 } })
  end)

  it("refuses a backward pass that has no meaning", function()
    fails("needs one number, got shape [3]", x.backward, x * 2)
    fails("the gradient has shape [2], not [3]", x.backward, x * 2, hm.ones(2))
    fails("does not depend on any", x.backward, hm.ones(1))
    fails("needs an f32 tensor", x.requires_grad_, hm.arange(2))
    fails("has a history", x.requires_grad_, x * 2, false)
    assert.is_nil(x.grad)
  end)

  it("refuses a second pass through one history, and adds nothing", function()
    local shared = x * x
    shared:sum():backward()
    fails("an earlier backward pass freed this history", x.backward, shared:sum() + x:sum())
    close(x.grad, { 2, -4, 6 })
  end)

  it("refuses a change in place that would lose a gradient", function()
    fails("would lose a gradient", x.add_, x, 1)
    fails("would lose a gradient", x.add_, hm.zeros(3), x)
    hm.no_grad(x.add_, x, 1)
    close(x, { 2, -1, 4 })
  end)

  it("notices a change to a value that backward needs, through any view", function()
    local factor, result = hm.ones(3), x:exp()
    local product, total = x * factor, x + factor
    factor[2] = 0
    result:detach():zero_()
    fails("mul: a tensor of shape [3] was changed in place", x.backward, product:sum())
    fails("exp: a tensor of shape [3] was changed in place", x.backward, result:sum())
    total:sum():backward()
    close(x.grad, { 1, 1, 1 })
  end)

  it("notices an optimiser step between forward and backward", function()
    local loss = x:square():sum()
    x:sum():backward()
    hm.optim.SGD({ x }):step()
    fails("changed in place", loss.backward, loss)
  end)

  it("records nothing under no_grad, and again after it fails", function()
    assert.is_false(hm.no_grad(x.exp, x).requires_grad)
    assert.is_true(hm.no_grad(hm.enable_grad, x.exp, x).requires_grad)
    fails("stop", hm.no_grad, error, "stop")
    assert.is_true(x:exp().requires_grad)
  end)

  it("walks and frees chains too long for recursion", function()
    local before = hm.memory()
    for _, walked in ipairs({ true, false }) do
      local y = x
      for _ = 1, 100000 do
        y = -y
      end
      if walked then
        y:sum():backward()
      end
    end
    close(x.grad, { 1, 1, 1 })
    x.grad = nil
    assert.equal(before, hm.memory())
  end)

  it("visits a shared result once, however many paths reach it", function()
    local y = x
    for _ = 1, 100 do
      y = y + y
    end
    y:sum():backward()
    close(x.grad[1], 2 ^ 100)
  end)
end)
