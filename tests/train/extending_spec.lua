local digits = require("tests.train.digits")
local hm = require("halfmoon")
local support = require("tests.support")

local function write(name, text)
  return support.write(support.temporary_folder() .. "/" .. name, "local hm = require('halfmoon')\n" .. text)
end

describe("a user's view", function()
  it("replaces a bundled one, or is added under its own name", function()
    local path = write(
      "as.lua",
      [[
      return hm.view({ options = { like = "weak" },
        apply = function(self, _, draw) return draw(self.options.like) end })]]
    )
    local set = { ["view.strong"] = path, ["view.strong.like"] = "strong" }
    assert.equal(digits.run().weights, digits.run({ set = set }).weights)
    assert.equal(
      digits.run({ set = "data.strong=0.1" }).weights,
      digits.run({ set = { ["view.strong"] = path } }).weights
    )

    local blank = {
      apply = function(_, rows)
        rows.numbers:zero_()
        return rows
      end,
    }
    local rule = {
      weigh = function(_, u)
        assert.same({ 256, 10 }, u:view("blank").logits.shape)
        return u.score
      end,
    }
    local run = digits.start({ rule = rule, set = { ["view.blank"] = blank } }):train(1)
    assert.equal(0, run.batch.blank.numbers:abs():sum():item())
    assert.is_true(run.data.training.numbers:equal(digits.start().data.training.numbers))
  end)

  it("is told when it returns other rows than it got", function()
    local path =
      write("cut.lua", "return hm.view({ apply = function(_, rows)\n return rows:narrow(1, 2) end })")
    local message = support.fails("cut.lua:3", digits.run, { set = { ["view.strong"] = path } })
    assert.matches("has shape %[256, %d+%], got shape %[2, %d+%]", message)
  end)
end)

describe("a user's data set", function()
  it("describes files beside it", function()
    local path = write("mine.lua", "return hm.dataset({ files = { 'rows.csv' }, label = 65 })")
    support.fails("rows.csv must be in a folder", digits.start, { dataset = path })
    support.write(path:gsub("mine.lua", "rows.csv"), support.read("datasets/digits.csv"))
    local result = digits.run({ dataset = path })
    assert.same({ "mine", digits.run().weights }, { result.dataset, result.weights })
  end)

  it("builds its rows, the same under every seed", function()
    local path = write(
      "blobs.lua",
      [[
      return hm.dataset({
        options = { gap = 6 },
        build = function(options)
          local y = hm.arange(400) % 2 + 1
          return hm.randn(400, 3) + options.gap * y:unsqueeze(2), y, { "near", "far" }
        end,
      })]]
    )
    local run = digits.start({ dataset = path, labels = 10, out = support.temporary_folder() })
    assert.equal(run.source.digest, digits.start({ dataset = path, seed = 2 }).source.digest)
    assert.same({ "near", "far" }, run.data.classes)
    support.close(run.data.training.numbers:mean(1), { 0, 0, 0 })
    assert.equal(100, run:train():result().test)
    local rows = hm.compare(digits.options({ dataset = path, seeds = 2, set = "data.gap=6,0" })).rows
    assert.is_true(rows[1].mean == 100 and rows[2].mean < 80)
  end)

  it("is told what is wrong with its results", function()
    local mistakes = {
      ["must have shape [rows, columns], got shape [9]"] = "hm.ones(9), hm.ones(9)",
      ["labels must have shape [9], got nil"] = "hm.ones(9, 2)",
      ["must be finite"] = "hm.ones(9, 2) / 0, hm.ones(9)",
      ["class 2 has no rows"] = "hm.ones(9, 2), hm.arange(9) % 2",
      ["whole numbers"] = "hm.ones(9, 2), hm.rand(9)",
    }
    for fragment, results in pairs(mistakes) do
      local path = write("bad.lua", "return { build = function() return " .. results .. " end }")
      assert.matches("bad.lua:2", support.fails(fragment, digits.start, { dataset = path }))
    end
    support.fails("needs a list of `files`", digits.start, { dataset = write("none.lua", "return {}") })
  end)
end)
