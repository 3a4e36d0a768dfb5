local C = require("halfmoon.engine.library")
local handles = require("halfmoon.engine.handles")
local hm = require("halfmoon")
local support = require("tests.support")

local close, fails = support.close, support.fails

local function as_module(forward)
  return hm.nn.module({ forward = forward })()
end

describe("a step", function()
  it("frees what has a history, and nothing else", function()
    local weight = hm.ones(2):requires_grad_()
    local loss, kept, plain = handles.step(function()
      local total = (weight * 3):sum()
      total:backward()
      return total, total:detach(), weight.grad + 1
    end)
    local others = { hm.ones(1), hm.ones(1), hm.ones(1), hm.ones(1) } -- these take the freed slots
    fails(":detach()", loss.item, loss)
    assert.matches("a freed tensor", tostring(loss))
    close({ kept, plain, weight.grad, hm.cat(others):sum() }, { 6, { 4, 4 }, { 3, 3 }, 4 })
  end)

  it("keeps memory flat over many steps of training", function()
    local model = hm.nn.Sequential(hm.nn.Linear(8, 16), hm.nn.GELU(), hm.nn.Linear(16, 3))
    local optimiser, x, y =
      hm.optim.Adam(model, { clip = 1, ema = 0.9 }), hm.randn(32, 8), hm.randint(3, { 32 })
    local function train(steps)
      for _ = 1, steps do
        handles.step(function()
          optimiser:zero_grad()
          hm.cross_entropy(model(x), y):mean():backward()
          optimiser:step()
        end)
      end
      return hm.memory(), collectgarbage("count")
    end
    local bytes, heap = train(2000)
    local later_bytes, later_heap = train(4000)
    assert.equal(bytes, later_bytes)
    assert.is_true(later_heap < heap + 1024)
  end)
end)

describe("a module call", function()
  it("frees its temporaries at once, and keeps what it returns", function()
    local x, inner = hm.ones(2 ^ 16), nil
    local before = hm.memory()
    local first, rest = as_module(function()
      inner = x * 2 * 2
      return inner:sum(), { deep = { inner[1] + 1 } }
    end)()
    assert.is_true(C.hm_memory_used() < before + 2 ^ 16)
    close({ first, rest.deep[1] }, { 2 ^ 18, 5 })
    fails(":detach()", inner.sum, inner)
  end)

  it("leaves its arguments, detached values and new tensors alone", function()
    local x = hm.ones(1) + 1
    local module = as_module(function(self, input)
      self.last, self.made = (input * 2):detach(), hm.ones(1)
    end)
    module(x)
    close({ x, module.last, module.made }, { { 2 }, { 4 }, { 1 } })
  end)

  it("hands an inner module's result to the outer call", function()
    local middle
    local result = as_module(function()
      middle = hm.nn.ReLU()(hm.ones(1))
      return middle + 1
    end)()
    close(result, { 2 })
    assert.is_false(handles.is_live(middle))
  end)

  it("cleans up after an error", function()
    local inner
    fails(
      "stop",
      as_module(function()
        inner = hm.ones(1) + 1
        error("stop")
      end)
    )
    assert.is_false(handles.is_live(inner))
    local after = hm.ones(1) + 1
    hm.nn.ReLU()(after)
    close(after, { 2 })
  end)

  it("does not hoard temporaries that a long loop has dropped", function()
    local before, peak = hm.memory(), 0
    local total = as_module(function()
      local x = hm.zeros(2 ^ 18)
      for _ = 1, 400 do
        x, peak = x + 1, math.max(peak, C.hm_memory_used())
      end
      return x[1]
    end)()
    close(total, 400)
    assert.is_true(peak < before + 200 * 2 ^ 20)
  end)
end)

describe("a plain tensor", function()
  it("is collected at a pace set by its bytes", function()
    local before, peak = hm.memory(), 0
    for _ = 1, 400 do
      hm.zeros(2 ^ 18)
      peak = math.max(peak, C.hm_memory_used())
    end
    assert.is_true(peak < before + 200 * 2 ^ 20)
    assert.equal(before, hm.memory())
  end)

  it("outlives the tensor that it views", function()
    local view = hm.arange(1000):narrow(1, 999, 2)
    hm.memory()
    hm.zeros(1000, "i32")
    close(view, { 999, 1000 })
  end)

  it("survives collections in the middle of compiled loops", function()
    local total = hm.zeros(2)
    for i = 1, 20000 do
      total = hm.where({ true, false }, total + 1, i)
    end
    close(total, { 20000, 20000 }, 0)
  end)
end)
