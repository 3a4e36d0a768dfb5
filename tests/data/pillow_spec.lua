-- Decoding and views against Pillow's results.
local bundles = require("halfmoon.engine.bundle")
local hm = require("halfmoon")
local Images = require("halfmoon.engine.image")
local images = require("tests.data.images")
local json = require("halfmoon.engine.json")
local names = require("halfmoon.engine.names")
local ops = require("halfmoon.engine.ops")
local random = require("halfmoon.engine.random")
local support = require("tests.support")

local function errors_of(actual, expected)
  assert.same(expected.shape, actual.shape)
  return (actual:float() - expected:float()):abs()
end

describe("decoding gives Pillow's pixels for", function()
  local expected = hm.load("tests/golden/pillow_pixels.safetensors")
  local bundle = bundles.open("tests/golden/images")
  assert.same(names.sorted(expected), bundle.names)
  for file, name in ipairs(bundle.names) do
    it(name, function()
      local set = Images.new()
      set:add_files(bundle, { file })
      assert.equal(name:find("grey") and 1 or 3, set:channels())
      local errors = errors_of(set:load(hm.arange(1), #expected[name], 3)[1], expected[name])
      if name == "large.jpg" then -- libjpeg shrinks it while decoding
        assert.is_true(errors:mean():item() < 2)
      else
        local resized = name:find("^wide") or name:find("^tall") or name:find("^small")
        assert.is_true(errors:max():item() <= (resized and 1 or 0))
      end
    end)
  end
end)

describe("a view is exactly Pillow's for", function()
  local tensors, note = hm.load("tests/golden/pillow_views.safetensors")
  local cases = json.decode(note)
  assert.equal(2 * (14 + 3), #names.sorted(cases))
  for name, case in pairs(cases) do
    it(name, function()
      local draws, image = tensors[name .. ".draws"], tensors[case.image]:unsqueeze(1)
      local ones = hm.ones(image:size(4))
      local views = ops.augment(image, hm.ones(#draws, "i32"), ones, 0 * ones, draws, unpack(case.attributes))
      assert.equal(0, errors_of(views, tensors[name .. ".expected"]):max():item())
    end)
  end
end)

describe("a run's views", function()
  local folder = images.colours(30, 8)

  local function viewer(set)
    local data = hm.start({ dataset = folder, labels = 6, set = set, quiet = true }).data
    return function(name, step)
      return random.with(1, "view", step or 1, data.view, data, name, hm.arange(data.training:count())).pixels
    end
  end

  local function reversed(pixels, dim)
    return pixels:index_select(dim, (9 - hm.arange(8)):int())
  end

  it("are standardised by the training rows, and depend on the stream alone", function()
    local view = viewer()
    local levels = view("plain"):reshape(-1, 3)
    assert.is_true(levels:mean(1):abs():max():item() < 1e-4)
    assert.is_true((levels:square():mean(1) - 1):abs():max():item() < 1e-4)
    for _, name in ipairs({ "weak", "strong" }) do
      assert.is_true(view(name, 1):equal(view(name, 1)) and not view(name, 1):equal(view(name, 2)))
    end
  end)

  it("have a flip as tta", function()
    local view = viewer()
    assert.is_true(view("tta"):equal(reversed(view("plain"), 3)))
    view = viewer({ "data.flip=false", "data.flip_vertical=true" })
    assert.is_true(view("tta"):equal(reversed(view("plain"), 2)))
  end)

  it("lose each part that is switched off", function()
    local off = { "data.flip=false", "data.crop=0", "data.cutout=0" }
    local view = viewer(off)
    assert.is_true(view("weak"):equal(view("plain")) and not view("strong"):equal(view("plain")))
    local all = "autocontrast,brightness,color,contrast,equalize,identity,posterize,Rotate,sharpness,"
      .. "shear_x,shear_y,solarize,translate_x,translate_y"
    view = viewer({ "data.without=" .. all, unpack(off) })
    assert.is_true(view("strong"):equal(view("plain")))
    support.fails("did you mean 'rotate'", viewer, "data.without=rotat")
  end)
end)
