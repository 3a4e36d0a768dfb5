local definition = require("halfmoon.train.definition")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local support = require("tests.support")

local function build(name, side, changes)
  local found = definition.find("model", name)
  return found.build(options.merge(found.options, changes), { height = side, width = side, channels = 3 })
end

describe("the backbone", function()
  -- As PyTorch counts them; see tests/peer/match_backbones.py.
  for _, row in ipairs({
    { "wrn-28-2", 32, 10, 1467626 },
    { "wrn-28-8", 32, 100, 23401028 },
    { "wrn-37-2", 96, 10, 5929450 },
    { "resnet-50", 224, 1000, 25557032 },
    { "vit", 32, 100, 21376996 },
  }) do
    local name, side, classes, expected = unpack(row)
    it(name .. " has its published size", function()
      local encoder = build(name, side)
      local count = (encoder.features + 1) * classes
      for _, parameter in ipairs(encoder:parameters()) do
        count = count + parameter:numel()
      end
      assert.equal(expected, count)
    end)
  end

  for _, row in ipairs({
    { "wrn", 13, { depth = 10, widen = 1 } },
    { "vit", 12, { width = 160, depth = 2, heads = 2 } },
  }) do
    local name = row[1]
    it(name .. " has the slope that finite differences give", function()
      local encoder, rows = build(unpack(row)), { pixels = hm.randn(3, row[2], row[2], 3) }
      local direction = hm.randn(3, encoder.features)
      encoder(rows):backward(direction)
      local squares = 0
      for _, parameter in ipairs(encoder:parameters()) do
        squares = squares + parameter.grad:square():sum():item()
      end
      local function moved(distance) -- along the gradient
        for _, parameter in ipairs(encoder:parameters()) do
          parameter:detach():add_(parameter.grad * (distance / squares ^ 0.5))
        end
        return (hm.no_grad(encoder, rows) * direction):sum():item()
      end
      local ahead = moved(1e-3)
      support.close((ahead - moved(-2e-3)) / 2e-3 / squares ^ 0.5, 1, 0.02)
    end)
  end

  it("resnet-50 gives a row the same features in any batch, once in evaluation", function()
    local encoder, pixels = build("resnet-50", 33):eval(), hm.randn(3, 33, 33, 3)
    local together = hm.no_grad(encoder, { pixels = pixels })[2]
    local alone = hm.no_grad(encoder, { pixels = pixels:narrow(1, 2, 1) })[1]
    support.close((together - alone):norm() / alone:norm(), 0, 1e-4)
  end)

  it("names a wrong depth, patch or modality", function()
    support.fails("must be 37, or 6n + 4", build, "wrn", 32, { depth = 12 })
    support.fails("must divide the images' sides", build, "vit", 30, { patch = 4 })
    support.fails("is for images", hm.start, { dataset = "digits", labels = 50, model = "vit" })
  end)
end)
