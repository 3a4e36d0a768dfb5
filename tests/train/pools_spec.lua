local digits = require("tests.train.digits")
local hm = require("halfmoon")
local split_file = require("halfmoon.data.split_file")
local support = require("tests.support")

local function pool_counts(run)
  return run.monitor.truth:bincount(#run.data.classes + 1)
end

describe("a pool", function()
  local even = digits.start()

  it("can have a long tail either way, which leaves the other parts alone", function()
    for _, ratio in ipairs({ 10, 0.1 }) do
      local run = digits.start({ set = { ["data.imbalance"] = ratio } })
      local shares = hm.tensor(ratio):pow(-hm.arange(0, 9) / 9) * math.min(ratio, 1)
      support.close(pool_counts(run):narrow(1, 1, 10), (pool_counts(even):narrow(1, 1, 10) * shares):round())
      for _, name in ipairs({ "labelled", "validation", "test" }) do
        assert.is_true(run.data.parts[name]:equal(even.data.parts[name]))
      end
    end
    local labelled =
      digits.start({ labels = 200, set = "data.labelled_imbalance=10" }).data.labels:bincount(10)
    local expected = hm.tensor(10):pow(-hm.arange(0, 9) / 9)
    assert.equal(200, labelled:sum():item())
    assert.is_true((labelled - 200 * expected / expected:sum()):abs():max():item() < 1.5)
  end)

  it("can hold classes that the task lacks, whose pseudo-labels count as wrong", function()
    for _, share in ipairs({ 0.1, 0.8 }) do
      local set = { ["data.out_of_class"] = 4, ["data.out_of_class_share"] = share, ["rule.threshold"] = 0 }
      local run = digits.start({ set = set })
      assert.same({ 6, 6 }, { #run.data.classes, run.data.test.labels:max():item() })
      support.close(pool_counts(run)[7] / run.data.unlabelled, share, 0.005)
      assert.is_true(run:train():result().precision < 100 * (1 - share) + 5)
    end
    assert.equal("auroc", digits.run({ set = "data.out_of_class=8" }).metric)
    support.fails("at most 8", digits.start, { set = "data.out_of_class=9" })
    support.fails("needs 'data.out_of_class'", digits.start, { set = "data.out_of_class_share=0.5" })
  end)
end)

describe("a split file", function()
  local parts = digits.start({ seed = 7 }).data.parts
  local text = split_file.text(parts)

  local function start(contents)
    local path = support.write(support.temporary_folder() .. "/split.csv", contents)
    return hm.start({ dataset = "digits", set = { ["data.split"] = path } })
  end

  it("gives its parts in its order, however it was saved", function()
    local variants = {
      text,
      "\239\187\191" .. text:upper():gsub(",", ";"):gsub("\n", "\r\n"),
      (text:gsub("labelled", "labeled"):gsub("^row,part\n", "")),
      "My split\n\n" .. text:gsub("(%w+),(%w+)", "%2\t%1"),
    }
    for _, contents in ipairs(variants) do
      local read = start(contents).data.parts
      for name, rows in pairs(parts) do
        assert.is_true(rows:equal(read[name]), name)
      end
    end
  end)

  it("names what is wrong", function()
    local mistakes = {
      ["row 0 is not one of the data's, which are 1 to 1797"] = text .. "0,test\n",
      ["row 2.5 is not one"] = text .. "2.5,test\n",
      ["entry 1798 has no row number"] = text .. "NA,test\n",
      ["is listed twice"] = text .. "5,test\n",
      ["did you mean 'validation'"] = text:gsub("validation", "validaton"),
      ["no row is in the part 'test'"] = text:gsub(",test", ",validation"),
    }
    for fragment, contents in pairs(mistakes) do
      assert.matches("split.csv", support.fails(fragment, start, contents))
    end
  end)
end)
