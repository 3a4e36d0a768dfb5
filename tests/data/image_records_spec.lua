-- CIFAR, STL-10 and IDX binaries, and the real sets where they are at hand.
local hm = require("halfmoon")
local host = require("halfmoon.host")
local images = require("tests.data.images")
local options = require("halfmoon.util.options")
local support = require("tests.support")

local folder, idx, summary = images.folder, images.idx, images.summary

-- `count` bytes: first, first + 1, ..., modulo 251.
local function ramp(first, count)
  local bytes = {}
  for i = 1, count do
    bytes[i] = string.char((first + i - 1) % 251)
  end
  return table.concat(bytes)
end

local CIFAR = {
  ["cifar-10-batches-bin/data_batch_1.bin"] = "\0" .. ramp(1, 3072) .. "\1" .. ramp(2, 3072),
  ["cifar-10-batches-bin/data_batch_2.bin"] = "\2" .. ramp(3, 3072),
  ["cifar-10-batches-bin/test_batch.bin"] = "\1" .. ramp(4, 3072),
  ["cifar-10-batches-bin/batches.meta.txt"] = "\239\187\191airplane \r\nautomobile\r\nbird\r\n\r\n",
}
local STL = {
  ["stl10_binary/train_X.bin"] = ramp(1, 27648) .. ramp(2, 27648),
  ["stl10_binary/train_y.bin"] = "\2\1",
  ["stl10_binary/test_X.bin"] = ramp(3, 27648),
  ["stl10_binary/test_y.bin"] = "\1",
  ["stl10_binary/unlabeled_X.bin"] = ramp(4, 27648),
  ["stl10_binary/class_names.txt"] = "airplane\nbird\n",
}
local IDX = {
  ["train-images-idx3-ubyte"] = idx({ 2, 8, 8 }, ramp(1, 128)),
  ["train-labels-idx1-ubyte"] = idx({ 2 }, "\7\0"),
  ["t10k-images.idx3-ubyte"] = idx({ 1, 8, 8 }, ramp(3, 64)),
  ["t10k-labels.idx1-ubyte"] = idx({ 1 }, "\7"),
}

-- Asserts that the byte at `place(y, x, c)` of the first record, all from 0, is that pixel.
local function has_layout(pixels, place)
  for y, line in ipairs(pixels[1]:tolist()) do
    for x, pixel in ipairs(line) do
      for c, level in ipairs(pixel) do
        assert(level == (1 + place(y - 1, x - 1, c - 1)) % 251)
      end
    end
  end
end

describe("binary images", function()
  it("of CIFAR-10 are planes of rows", function()
    local path = folder(CIFAR)
    assert.equal("airplane:1 automobile:2 bird:3 automobile:4!", (summary("cifar10", path)))
    has_layout(select(2, images.read(path)), function(y, x, c)
      return 1024 * c + 32 * y + x
    end)
  end)

  it("of CIFAR-100 take the fine label", function()
    local path = folder({
      ["cifar-100-binary/train.bin"] = "\9\1" .. ramp(1, 3072) .. "\9\0" .. ramp(2, 3072),
      ["cifar-100-binary/test.bin"] = "\9\0" .. ramp(3, 3072),
      ["cifar-100-binary/fine_label_names.txt"] = "apple\nbaby\n",
    })
    assert.equal("baby:1 apple:2 apple:3!", (summary("cifar100", path)))
  end)

  it("of STL-10 are planes of columns, some without labels", function()
    local path = images.within(folder(STL), "tar czf stl10_binary.tar.gz stl10_binary && rm -r stl10_binary")
    assert.equal("bird:1 airplane:2 airplane:3! ?:4", (summary("stl10", path)))
    has_layout(select(2, images.read("stl10", path)), function(y, x, c)
      return 9216 * c + 96 * x + y
    end)
  end)

  it("in IDX are rows, gzipped or not", function()
    for _, command in ipairs({ "true", "gzip *", "gzip -k *" }) do
      local path = images.within(folder(IDX), command)
      assert.equal("7:1 0:65 7:3!", (summary(path)))
      has_layout(select(2, images.read(path)), function(y, x)
        return 8 * y + x
      end)
    end
  end)

  it("have their faults named", function()
    for _, case in ipairs({
      {
        CIFAR,
        "cifar-10-batches-bin/test_batch.bin",
        ramp(0, 3000),
        "its 3000 bytes are not a whole number",
      },
      {
        CIFAR,
        "cifar-10-batches-bin/test_batch.bin",
        ramp(10, 3073),
        "image 1 has label 10, outside 0 to 9",
      },
      { STL, "stl10_binary/train_y.bin", "\1", "it has 1 labels for 2 images" },
      { STL, "stl10_binary/train_y.bin", "\1\0", "image 2 has label 0, outside 1 to 10" },
      {
        IDX,
        "train-images-idx3-ubyte",
        idx({ 2, 8, 9 }, ramp(1, 128)),
        "its header promises 2 x 8 x 9 bytes",
      },
      { IDX, "train-labels-idx1-ubyte", "7,0", "it does not start as a 1-dimensional IDX file" },
    }) do
      local contents, name, bytes, cause = unpack(case)
      support.fails(name .. ": " .. cause, summary, folder(options.merge(contents, { [name] = bytes })))
    end
    local without_labels = images.within(folder(IDX), "rm t10k-labels*")
    support.fails("t10k-images.idx3-ubyte: its file of labels is missing", summary, without_labels)
  end)
end)

describe("a real set", function()
  if host.inspect("/usr/share/datasets/fashion-mnist") then
    it("fashion-mnist is whole in Debian's package", function()
      local source = images.read("fashion-mnist")
      assert.same(
        { {}, 10000, "Ankle boot" },
        { source.notes, #source.test_rows, source.classes[source.labels[1]:item()] }
      )
      assert.is_true(source.labels:bincount():equal(hm.full({ 10 }, 7000, "i32")))
    end)
  else
    pending("fashion-mnist needs Debian's dataset-fashion-mnist")
  end
end)
