local gpu = require("tests.gpu.support")
local hm = require("halfmoon")
local Images = require("halfmoon.engine.image")
local settings = require("halfmoon.engine.settings")
local support = require("tests.support")

if not gpu.is_present then
  return pending("tensors on a GPU: there is none")
end

describe("a tensor on the GPU", function()
  it("moves there and back, whatever its type and strides", function()
    for _, dtype in ipairs({ "f32", "bf16", "i32", "u8" }) do
      local x = hm.arange(6):reshape(2, 3):to(dtype):t()
      local moved = x:to("cuda")
      assert.same({ "cuda", dtype }, { moved.device, moved.dtype })
      assert.same(x:t():tolist(), moved:t():to("cpu"):tolist())
    end
  end)

  it("draws the CPU's inputs over, but leaves a target where it is", function()
    local here, there = hm.tensor({ 1, 2 }), hm.tensor({ 10, 20 }):to("cuda")
    assert.same({ "cuda", { 11, 22 } }, { (here + there).device, (here + there):tolist() })
    here:add_(there):index_add_(1, hm.tensor({ 2 }, "i32"):to("cuda"), 100)
    assert.same({ "cpu", { 11, 122 } }, { here.device, here:tolist() })
  end)

  it("never loses a gradient on the way", function()
    local weight = hm.ones(2):requires_grad_()
    support.fails("a parameter cannot move", hm.mul, weight, hm.ones(2):to("cuda"))
    support.fails("a gradient cannot cross devices", weight.to, weight, "cuda")
    local moved = hm.ones(2):to("cuda"):requires_grad_()
    moved:mul(2):backward(hm.tensor({ 1, 3 }))
    assert.same({ "cuda", { 2, 6 } }, { moved.grad.device, moved.grad:tolist() })
  end)

  it("shares the numbers in its arithmetic, and nothing can change them", function()
    local x = hm.tensor(2):to("cuda"):requires_grad_()
    x:backward()
    x.grad:mul_(7)
    settings.with({ device = "cuda" }, hm.add_, 1, x:detach())
    assert.equal(3, (x + 1):item())
    assert.same({ math.huge, -math.huge }, { (x / 0):item(), (x / -tonumber("0")):item() })
  end)

  it("can be given to whatever works on the host", function()
    local x, path = hm.rand(12, 4), support.temporary_folder() .. "/x.safetensors"
    local pixels = (x * 255):to("u8"):unsqueeze(3)
    hm.save(path, { x = x:to("cuda") })
    assert.is_true(hm.load(path).x:equal(x))
    assert.equal(Images.png(pixels), Images.png(pixels:to("cuda")))
    assert.equal(tostring(x):match("\n.*"), tostring(x:to("cuda")):match("\n.*"))
    support.close(hm.gaussian_mixture(x:to("cuda"), 2), hm.gaussian_mixture(x, 2))
  end)

  it("reports a bad index at the next wait, once", function()
    local x = hm.ones(5):to("cuda")
    local wrong = x:index_select(1, { 7 })
    support.fails("index_select: index 7 is outside 1..5", wrong.tolist, wrong)
    assert.equal(5, x:sum():item())
  end)

  it("says when memory has run out, and goes on", function()
    support.fails("out of memory on the GPU", settings.with, { device = "cuda" }, hm.zeros, 2 ^ 20, 2 ^ 20)
    assert.equal(2, hm.ones(2):to("cuda"):sum():item())
  end)
end)
