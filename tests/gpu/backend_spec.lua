-- What the CUDA backend does between ops, which the conformance table cannot see.
local handles = require("halfmoon.engine.handles")
local hm = require("halfmoon")
local ops = require("halfmoon.engine.ops")
local settings = require("halfmoon.engine.settings")
local statistics = require("halfmoon.engine.statistics")
local support = require("tests.support")
local C = require("halfmoon.engine.library")

local function on_gpu(title, body)
  if not C.hm_device_available(C.HM_CUDA) then
    return pending(title .. " (there is no GPU)")
  end
  it(title, function()
    settings.with({ device = "cuda", precision = "bf16" }, body)
  end)
end

local function ramp(...)
  local count = 1
  for _, size in ipairs({ ... }) do
    count = count * size
  end
  return (hm.arange(count):float() * 0.37):sin():reshape(...)
end

-- `compute` returns a list of tensors.
local function agrees_with_cpu(tolerance, compute)
  local expected = settings.with({ device = "cpu", precision = "f32" }, compute)
  for i, actual in ipairs(compute()) do
    local scale = math.max(1, expected[i]:abs():max():item())
    local gap = (actual:to("cpu") - expected[i]:detach()):abs():max():item()
    assert(gap <= tolerance * scale, ("result %d is off by %g"):format(i, gap))
  end
end

describe("the CUDA backend", function()
  on_gpu("lets any op read, view or edit a convolution's narrowed result", function()
    agrees_with_cpu(0.1, function()
      local x, weight = ramp(2, 4, 4, 8):requires_grad_(), (ramp(8, 8, 3, 3) * 0.1):requires_grad_()
      local function conv(input, residual)
        return ops.conv2d(input, weight, nil, residual, nil, nil, nil, 1, 1)
      end
      local first = conv(x)
      local second = conv(conv(first), first)
      local tail, edited = conv(second:narrow(1, 2, 1)), conv(x):detach()
      edited:narrow(1, 1, 1):fill_(3)
      local loss = (second + first):sin():sum() + tail:sum()
      loss:backward()
      return { first:detach(), second:detach(), tail:detach(), edited, x.grad, weight.grad }
    end)
  end)

  on_gpu("keeps the order of optimiser calls that it gathers", function()
    agrees_with_cpu(1e-5, function()
      local weights, velocities, total = {}, {}, hm.zeros({})
      for i = 1, 150 do
        weights[i], velocities[i] = ramp(i % 50 == 0 and 5000 or 7), hm.zeros(i % 50 == 0 and 5000 or 7)
      end
      local function update(i, grad, lr)
        ops.sgd_(weights[i], grad, nil, nil, velocities[i], lr, 0.1, 0, 0.9, false)
      end
      local grads = { [7] = ramp(7), [5000] = ramp(5000) }
      for i, weight in ipairs(weights) do
        update(i, grads[#weight], 0.5)
      end
      update(1, grads[7], 0.5)
      update(1, grads[7], 0.5)
      update(2, weights[1], 0.5)
      update(3, grads[7], 0.25)
      for _, weight in ipairs(weights) do
        ops.add_squares_(total, weight)
      end
      return { total, unpack(weights) }
    end)
  end)

  on_gpu("gives the same bits when it replays a block's launches", function()
    local block, x, digests = hm.nn.TransformerBlock(24, 1), ramp(2, 5, 24):requires_grad_(), {}
    for turn = 1, 12 do
      handles.step(function()
        local y, results = block(x, turn % 2 == 0), { x, unpack(block:parameters()) }
        y:sin():sum():backward()
        for i, leaf in ipairs(results) do
          results[i], leaf.grad = leaf.grad, nil
        end
        digests[turn] = statistics.digest({ y, unpack(results) })
      end)
      handles.collect()
      assert.equal(digests[2 - turn % 2], digests[turn])
    end
    assert.are_not.equal(digests[1], digests[2])
  end)

  on_gpu("reports a bad index at the next wait, once", function()
    local picked = hm.arange(5):index_select(1, hm.tensor({ 2, 7 }, "i32"))
    support.fails("index_select: index 7 is outside 1..5", picked.tolist, picked)
    assert.same({ 2, 0 }, picked:tolist())
  end)

  on_gpu("says when the GPU is out of memory, and carries on", function()
    support.fails("out of memory on the GPU", hm.zeros, 2 ^ 20, 2 ^ 20)
    assert.equal(6, hm.arange(3):sum():item())
  end)
end)
