local hm = require("halfmoon")
local support = require("tests.support")

local close, fails = support.close, support.fails
local START, STEPS = { 1, -2, 0.5, 3 }, 12

local SHARE = {
  constant = function()
    return 1
  end,
  linear = function(done)
    return 1 - done
  end,
  cosine = function(done)
    return math.cos(math.pi * done / 2) ^ 2
  end,
  fixmatch = function(done)
    return math.cos(7 * math.pi * done / 16)
  end,
}

-- Minimises sum(w^4) / 4, whose gradient is w^3, in plain Lua.
local function expected(name, o)
  local w, average, first, second = { unpack(START) }, { unpack(START) }, { 0, 0, 0, 0 }, { 0, 0, 0, 0 }
  local decay, warmup = o.weight_decay or (name == "AdamW" and 0.01 or 0), o.warmup or 0
  local momentum, beta1, beta2, ema = o.momentum or 0, o.beta1 or 0.9, o.beta2 or 0.999, o.ema or 0
  for t = 1, STEPS do
    local done = o.steps and math.min((t - 1 - warmup) / (o.steps - warmup), 1)
    local lr = (o.lr or 1e-3) * (t <= warmup and t / warmup or SHARE[o.schedule or "constant"](done))
    local norm = math.sqrt(w[1] ^ 6 + w[2] ^ 6 + w[3] ^ 6 + w[4] ^ 6)
    for i = 1, #w do
      local g = w[i] ^ 3 * math.min(1, (o.clip or math.huge) / norm) + (name == "AdamW" and 0 or decay * w[i])
      if name == "SGD" then
        first[i] = momentum * first[i] + g
        w[i] = w[i] - lr * (o.nesterov and g + momentum * first[i] or first[i])
      else
        first[i], second[i] = beta1 * first[i] + (1 - beta1) * g, beta2 * second[i] + (1 - beta2) * g * g
        local move = first[i] / (1 - beta1 ^ t) / (math.sqrt(second[i] / (1 - beta2 ^ t)) + (o.eps or 1e-8))
        w[i] = w[i] - lr * (move + (name == "AdamW" and decay * w[i] or 0))
      end
      average[i] = ema * average[i] + (1 - ema) * w[i]
    end
  end
  return w, average
end

describe("optimisers follow their formulas:", function()
  for i, case in ipairs({
    { "SGD", {} },
    { "SGD", { lr = 0.02, momentum = 0.9, weight_decay = 0.1, ema = 0.8 } },
    { "SGD", { lr = 0.02, momentum = 0.9, nesterov = true, schedule = "fixmatch", steps = STEPS } },
    { "SGD", { lr = 0.1, clip = 4, schedule = "linear", steps = 8 } },
    { "Adam", {} },
    { "Adam", { lr = 0.1, weight_decay = 0.1, beta1 = 0.5, beta2 = 0.9, eps = 0.01, warmup = 5 } },
    { "AdamW", { lr = 0.1 } },
    {
      "AdamW",
      {
        lr = 0.1,
        weight_decay = 0.3,
        clip = 9,
        ema = 0.9,
        schedule = "cosine",
        steps = STEPS,
        warmup = 3,
      },
    },
  }) do
    it(("%s, case %d"):format(case[1], i), function()
      local a, b = hm.nn.Parameter(START[1]), hm.nn.Parameter({ unpack(START, 2) })
      local optimiser = hm.optim[case[1]]({ a, b }, case[2])
      for _ = 1, STEPS do
        optimiser:zero_grad()
        hm.backward((a ^ 4 + (b ^ 4):sum()) / 4)
        optimiser:step()
      end
      local weights, average = expected(case[1], case[2])
      close({ a, unpack(b:tolist()) }, weights)
      if case[2].ema then
        close({ optimiser.averages[1], unpack(optimiser.averages[2]:tolist()) }, average)
      end
    end)
  end
end)

describe("an optimiser", function()
  it("leaves a parameter without a gradient alone, while its average catches up", function()
    local w = hm.nn.Parameter({ 1 })
    local optimiser = hm.optim.SGD({ w }, { lr = 1, weight_decay = 1, ema = 0.5 })
    w:backward()
    optimiser:step()
    optimiser:zero_grad()
    optimiser:step()
    close({ w, optimiser.averages[1] }, { { -1 }, { -0.5 } })
  end)

  it("takes more parameters later, each once", function()
    local a, b = hm.nn.Parameter({ 1 }), hm.nn.Parameter({ 1 })
    local optimiser = hm.optim.SGD({ a, a }, { lr = 0.25 })
    optimiser:add({ a, b })
    a:add(b):backward()
    optimiser:step()
    close({ a, b }, { { 0.75 }, { 0.75 } })
  end)

  it("updates a parameter that is not contiguous", function()
    local w = hm.tensor({ { 1, 2 }, { 3, 4 } }):t():requires_grad_()
    w[1]:sum():backward()
    hm.optim.Adam({ w }, { lr = 0.5 }):step()
    close(w, { { 0.5, 2.5 }, { 2, 4 } })
  end)

  it("refuses wrong parameters and options", function()
    local w = hm.nn.Parameter({ 1 })
    fails("takes a module or a list", hm.optim.SGD, w)
    fails("takes a module or a list", hm.optim.SGD, { weight = w })
    fails("parameter 2 does not require a gradient", hm.optim.SGD, { w, hm.ones(1) })
    fails("parameter 1 is computed from others", hm.optim.SGD, { w * 0.1 })
    fails("did you mean 'momentum'?", hm.optim.SGD, { w }, { momentun = 0.9 })
    fails("'lr' must be a number of at least 0", hm.optim.Adam, { w }, { lr = -1 })
    fails("needs the option 'steps'", hm.optim.Adam, { w }, { schedule = "cosine" })
  end)
end)
