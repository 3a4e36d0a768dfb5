local hm = require("halfmoon")
local names = require("halfmoon.engine.names")
local support = require("tests.support")

local nn, close, fails = hm.nn, support.close, support.fails

describe("layers", function()
  it("Linear starts within 1 / sqrt(inputs) and applies its activation", function()
    local layer, x = nn.Linear(100, 50, { activation = "relu" }), hm.randn(3, 100)
    close({ layer.weight:max(), layer.weight:min(), layer.weight:std() }, { 0.1, -0.1, 0.1 / 3 ^ 0.5 }, 2e-3)
    close(layer(x), (x:matmul(layer.weight.T) + layer.bias):relu())
    assert.same(
      { 1, 1 },
      { #nn.Linear(2, 3, false):parameters(), #nn.Linear(2, 3, { bias = false }):parameters() }
    )
  end)

  it("LayerNorm gives rows of mean 0 and variance 1", function()
    local y = nn.LayerNorm(9)(hm.randn(2, 9) * 5 + 3)
    close({ y:mean(2), y:var(2, false) }, { { 0, 0 }, { 1, 1 } })
  end)

  it("Embedding looks up indices of any shape", function()
    local layer = nn.Embedding(3, 2)
    local y = layer({ { 3, 1, 3 } })
    close(y, { { layer.weight[3], layer.weight[1], layer.weight[3] } })
    y:sum():backward()
    close(layer.weight.grad, { { 1, 1 }, { 0, 0 }, { 2, 2 } })
  end)

  it("Dropout acts in training alone, at any depth", function()
    local model, x = nn.Sequential({ nn.Sequential(nn.Dropout(0.75)) }), hm.ones(200)
    close({ model(x):min(), model(x):max() }, { 0, 4 })
    close(model:eval()(x), x)
    close(model:train()(x):min(), 0)
  end)

  it("activations are the tensor methods", function()
    local x = hm.randn(5)
    close(
      { nn.ReLU()(x), nn.GELU()(x), nn.Tanh()(x), nn.Sigmoid()(x) },
      { x:relu(), x:gelu(), x:tanh(), x:sigmoid() }
    )
  end)

  it("TransformerBlock is its layers in order, and can stop at the first token", function()
    local block, x = nn.TransformerBlock(16, 2), hm.randn(3, 5, 16)
    for _, parameter in ipairs(block:parameters()) do
      parameter:detach():add_(hm.randn_like(parameter) * 0.1)
    end
    local q, k, v = unpack(block.qkv(block.norm1(x)):chunk(3, 3))
    local y = x + block.out(hm.attention(q, k, v, 2))
    y = y + block.down(block.up(block.norm2(y)):gelu())
    close(block(x), y)
    close(block(x, true), y:narrow(2, 1, 1))
  end)

  it("refuse settings that make no sense", function()
    fails("did you mean 'relu'?", nn.Linear, 2, 3, { activation = "rleu" })
    fails("options must be a table", nn.Linear, 2, 3, "relu")
    fails("the number of outputs", nn.Linear, 2)
    fails("3 heads do not divide a width of 16", nn.TransformerBlock, 16, 3)
    fails("entry 1 is a function", nn.Sequential, nn.ReLU)
    fails("entry 2 is a nil", nn.Sequential, nn.ReLU(), nil, nn.ReLU())
    fails("needs a table with a function 'forward", nn.module, {})
  end)
end)

describe("a module", function()
  local Tied = nn.module({
    name = "Tied",
    init = function(self)
      self.first, self.count, self.gain = nn.Linear(2, 2), hm.zeros(1), nn.Parameter({ 1, 2 })
      self.list = { self.first, nn.Linear(2, 1, false), owner = self }
    end,
    forward = function(self, x)
      return self.list[2](self.list[1](self.first(x)) * self.gain)
    end,
  })

  it("lists each parameter once, in sorted order", function()
    local model = Tied()
    local by_path, in_order = model:named_parameters()
    assert.same({ "first.bias", "first.weight", "gain", "list.2.weight" }, names.sorted(by_path))
    close(in_order, { model.first.bias, model.first.weight, model.gain, model.list[2].weight }, 0)
    assert.matches("^Tied with 10 parameters\n", tostring(model))
  end)

  it("takes and clears gradients", function()
    local model = Tied()
    model(hm.ones(2)):backward()
    assert.same({ 2 }, model.gain.grad.shape)
    model:zero_grad()
    assert.is_nil(model.gain.grad)
  end)

  it("copies its state to another, buffers included", function()
    local from, to, x = Tied(), Tied(), hm.randn(3, 2)
    from.count:fill_(7)
    to:load_state_dict(from:state_dict())
    close({ to(x), to.count }, { from(x), { 7 } }, 0)
  end)

  it("refuses a state that does not fit, and changes nothing", function()
    local model = Tied()
    for fragment, change in pairs({
      ["'gain' has shape [2], got [3]"] = { "gain", hm.ones(3) },
      ["'gain' is missing"] = { "gain", nil },
      ["'gain' must be a tensor"] = { "gain", 1 },
      ["did you mean 'gain'?"] = { "gian", hm.ones(2) },
    }) do
      local state = Tied():state_dict()
      state.count, state[change[1]] = hm.ones(1), change[2]
      fails(fragment, model.load_state_dict, model, state)
    end
    close(model.count, { 0 })
  end)

  it("may hold tables that refuse unknown keys", function()
    local model = Tied()
    model.library = hm.optim
    assert.is_false(model:eval().first.training)
  end)

  it("learns exclusive or", function()
    hm.manual_seed(1)
    local model = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2))
    local x, y = hm.tensor({ { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } }), { 1, 2, 2, 1 }
    local optimiser = hm.optim.Adam(model, { lr = 0.05 })
    for _ = 1, 100 do
      optimiser:zero_grad()
      hm.cross_entropy(model(x), y):mean():backward()
      optimiser:step()
    end
    close(model(x):argmax(2), y)
  end)
end)
