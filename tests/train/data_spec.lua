local hm = require("halfmoon")
local host = require("halfmoon.host")
local random = require("halfmoon.engine.random")
local split = require("halfmoon.data.split")
local support = require("tests.support")

-- 300 rows whose class follows `size`; a fifth have no label, and some have no size.
local function own_table()
  local lines = { "size,Kind,colour" }
  for i = 1, 300 do
    local kind = i % 5 == 0 and "" or i % 3 == 0 and "big" or "small"
    lines[i + 1] = ("%s,%s,%s"):format(
      i % 17 == 0 and "" or (i % 3 == 0 and 10 or 0) + i % 7,
      kind,
      i % 2 == 0 and "red" or "blue"
    )
  end
  return support.write(support.temporary_folder() .. "/mine.csv", table.concat(lines, "\n"))
end

describe("a split", function()
  it("is a stratified partition, whose held-out rows ignore the label count", function()
    for seed = 1, 30 do
      hm.manual_seed(seed)
      local classes, rows = 2 + seed % 6, 200 + 37 * seed
      local labels = (hm.rand(rows):square() * (classes + 1)):int() -- uneven, with some 0
      local source = { labels = labels, classes = hm.arange(classes):tolist(), metric = "accuracy" }
      local function parts_for(count)
        return random.with(
          seed,
          "split",
          0,
          split,
          source,
          count,
          { validation = 0.1, test = 0.1, labelled_imbalance = 1 }
        )
      end
      local parts = parts_for(classes + seed)
      assert.is_true(
        hm.cat({ parts.labelled, parts.unlabelled, parts.validation, parts.test })
          :sort()
          :equal(hm.arange(rows))
      )
      assert.equal(classes + seed, #parts.labelled)
      for _, name in ipairs({ "labelled", "validation", "test" }) do
        local counts, all = labels[parts[name]]:bincount(classes), labels:bincount(classes)
        assert.equal(#parts[name], counts:sum():item())
        assert.is_true(counts:min():item() >= 1)
        assert.is_true((counts - all / all:sum() * #parts[name]):abs():max():item() < 2)
      end
      local other = parts_for("10%")
      assert.is_true(parts.test:equal(other.test))
      assert.equal(math.floor((#other.labelled + #other.unlabelled) / 10 + 0.5), #other.labelled)
    end
  end)
end)

describe("a user's table", function()
  it("trains with either model, with its empty labels as the pool", function()
    for _, model in ipairs({ "mlp", "transformer" }) do
      local result =
        hm.run({ dataset = own_table(), label = "kind", model = model, steps = 40, quiet = true })
      assert.same({ "auroc", 192, 60 }, { result.metric, result.labels, result.unlabelled })
      assert.is_true(result.validation > 95)
    end
  end)

  it("has its mistakes named", function()
    local function start(options)
      options.dataset, options.quiet = own_table(), true
      return hm.start(options)
    end
    support.fails("did you mean 'Kind'", start, { label = "kin" })
    support.fails("no column '4'", start, { label = "4" })
    support.fails("say how many labels", start, {})
    support.fails("from 2 (one a class) to 240", start, { labels = 1 })
    support.fails("a count, such as 50", start, { labels = "0.05" })
    support.fails("no column besides the label", start, { set = "data.drop=size,kind" })
  end)

  it("has views that swap cells within their column", function()
    local data = hm.start({ dataset = own_table(), label = 2, quiet = true, set = "data.strong=0.5" }).data
    local index = hm.ones(4000, "i32")
    local plain, strong = data:view("plain", index), data:view("strong", index)
    local other_colour = data.training.codes:ne(plain.codes[1]):mean():item()
    support.close(strong.codes:ne(plain.codes):mean(), 0.5 * other_colour, 0.03)
    assert.equal(1, strong.numbers:eq(data.training.numbers.T):any(2):all():item())
    assert.equal(0, (strong.numbers * strong.missing):abs():max():item())
  end)
end)

describe("a named set", function()
  it("says where to get its files", function()
    support.fails(
      "get it from https://",
      hm.start,
      { dataset = "adult", labels = 10, data = support.temporary_folder() }
    )
  end)

  local folder = os.getenv("HALFMOON_DATA") or "../shared/data"
  -- name = rows, numeric and categorical columns, classes, and whether the copy is canonical
  local SETS = {
    adult = { 48842, 6, 8, 2, true },
    click = { 39948, 3, 6, 2, false },
    covertype = { 100000, 54, 0, 7, false },
    diabetes = { 768, 8, 0, 2, true },
    ["mfeat-morphological"] = { 2000, 6, 0, 10, true },
    ["mfeat-pixel"] = { 2000, 0, 240, 10, true },
    ["mfeat-zernike"] = { 2000, 47, 0, 10, true },
    ["solar-flare"] = { 1066, 0, 12, 6, true },
  }
  if not host.inspect(folder .. "/tabular/covtype-100k.data.gz") then
    pending("has its published shape (skipped: the real tables are not on this machine)")
    return
  end
  it("has its published shape", function()
    for name, expected in pairs(SETS) do
      local run = hm.start({ dataset = name, labels = "5%", data = folder })
      local input = run.data.input
      assert.same(
        expected,
        { #run.source.labels, input.numeric, input.categorical, #run.data.classes, #run.source.notes == 0 }
      )
    end
  end)
end)
