-- Folders, archives and lists of PNG and JPEG files.
local hm = require("halfmoon")
local images = require("tests.data.images")
local options = require("halfmoon.util.options")
local support = require("tests.support")

local folder, summary = images.folder, images.summary
local PETS = { ["cat/1.png"] = 10, ["cat/2.png"] = 20, ["dog/1.png"] = 30 }
local AS_READ = "cat:10 cat:20 dog:30"

local function golden(name)
  return support.read("tests/golden/images/" .. name)
end

local function below(prefix, contents)
  local moved = {}
  for name, content in pairs(contents) do
    moved[prefix .. name] = content
  end
  return moved
end

describe("a folder of images", function()
  it("may have mixed sizes, any extension or letter case, and deeper folders", function()
    local path = folder({
      ["chat é/a.PNG"] = images.flat(10, 9, 31),
      ["chat é/b.JpEg"] = images.flat(20, 40, 12),
      ["dog/2024/c"] = images.flat(30, 1, 1),
      ["dog/d.webp"] = images.flat(40, 12, 12),
      ["loose.png"] = images.flat(50, 12, 12),
    })
    assert.equal("chat é:10 chat é:20 dog:30 dog:40 ?:50", (summary(path)))
    assert.same({ 5, 12, 12, 1 }, select(2, images.read(path)).shape)
    assert.same({ 5, 20, 20, 1 }, select(2, images.read(path, nil, "data.size=20")).shape)
  end)

  it("may have names that are not UTF-8", function()
    local rows, source = summary(folder({ ["caf\233/1.png"] = 1, ["thé/1.png"] = 2 }))
    assert.same({ "caf\\xE9:1 thé:2", { "caf\\xE9/1.png" } }, { rows, source.describe(hm.arange(1)) })
  end)

  it("is in colour if one image is", function()
    local _, pixels = images.read(folder(options.merge(PETS, { ["dog/2.jpg"] = golden("cmyk.jpg") })))
    assert.same({ 20, 20, 20 }, pixels[2][1][1]:tolist())
  end)

  it("has its stray files ignored, and other formats remarked on", function()
    local strays =
      { ["README.txt"] = "pets", ["notes/empty"] = "", ["dog/Thumbs.db"] = "?", ["dog/x.bmp"] = "BM" }
    for name in ("cat/._1.png .git/a.png __MACOSX/cat/1.png cat/1.png~ cat/3.png.part"):gmatch("%S+") do
      strays[name] = 99
    end
    local rows, source = summary(folder(options.merge(PETS, strays)))
    assert.equal(AS_READ, rows)
    assert.matches("1 of its files, such as dog/x.bmp", source.remarks[1])
  end)

  it("keeps a published test part, and a folder without labels", function()
    local parts =
      options.merge(below("all/Train/", PETS), { ["all/unlabeled/1.png"] = 1, ["all/val/cat/1.png"] = 2 })
    assert.equal(AS_READ .. " ?:1 cat:2!", (summary(folder(parts))))
    parts["all/test/dog/1.png"] = 3
    assert.equal(AS_READ .. " dog:3! ?:1 cat:2", (summary(folder(parts))))
    parts["all/test/cow/1.png"] = 4
    support.fails("all/test/cow: all/Train has no such class", summary, folder(parts))
    assert.equal("car:1 train:2", (summary(folder({ ["car/1.png"] = 1, ["train/1.png"] = 2 }))))
  end)

  it("follows links, but not round a loop", function()
    local path = images.within(folder(PETS), "ln -s ../cat/1.png dog/2.png && ln -s .. dog/up")
    assert.equal(AS_READ .. " dog:10", (summary(path)))
    support.fails("dog/3.png: No such file", summary, images.within(path, "ln -s gone dog/3.png"))
  end)

  it("needs images of two classes", function()
    support.fails("at least 2 classes", summary, folder({ ["cat/1.png"] = 1, ["cat/2.png"] = 2 }))
    support.fails("such as pets.zip, are archives", summary, folder({ ["pets.zip"] = "PK" }))
  end)
end)

describe("an archive of images", function()
  local path = images.within(
    folder(below("pets/", PETS)),
    "tar cf a.tar pets && tar czf b.TGZ ./pets && zip -qr c.zip pets"
  )

  it("reads as its folder does", function()
    for _, name in ipairs({ "a.tar", "b.TGZ", "c.zip" }) do
      local rows, source = summary(path .. "/" .. name)
      assert.same({ AS_READ, images.read(path .. "/pets").digest }, { rows, source.digest })
    end
  end)

  it("may hold hard links, or a tar file for each class as ImageNet's does", function()
    local linked = images.within(folder(PETS), "ln cat/1.png dog/2.png && tar cf a.tar cat dog")
    assert.equal(AS_READ .. " dog:10", (summary(linked .. "/a.tar")))
    local command =
      "tar cf cat.tar -C cat . && tar cf dog.tar -C dog . && tar cf ILSVRC2012_img_train.tar *.tar"
    local rows, source = summary("imagenet", images.within(folder(PETS), command))
    assert.equal(AS_READ, rows)
    assert.matches("not the canonical imagenet: it has 3 images", source.notes[1])
  end)

  it("is named if it is cut short", function()
    for name, size in pairs({ ["a.tar"] = 1550, ["b.TGZ"] = -40, ["c.zip"] = 330 }) do
      local cut = support.write(path .. "/cut-" .. name, support.read(path .. "/" .. name):sub(1, size))
      support.fails(cut, summary, cut)
    end
  end)
end)

describe("a bad image is named:", function()
  local png, jpeg = golden("colour.png"), golden("baseline.jpg")
  local size_at = jpeg:find("\255\192", 1, true) + 5
  for i, case in ipairs({
    { "", "the file is empty" },
    { "<html>Not found</html>", "it is neither a PNG nor a JPEG" },
    { png:sub(1, -30), "damaged PNG: it is cut short" },
    { png:sub(1, 80) .. "oops" .. png:sub(85), "damaged PNG" },
    { jpeg:sub(1, -20), "damaged JPEG: Premature end" },
    { golden("progressive.jpg"):sub(1, -60), "damaged JPEG" },
    {
      jpeg:sub(1, size_at - 1) .. "\200\0\200\0" .. jpeg:sub(size_at + 4),
      "it is 51200 by 51200, and an image must have 1 to 134217728 pixels",
    },
  }) do
    it(i .. ", " .. case[2], function()
      local path = folder(options.merge(PETS, { ["dog/bad.jpg"] = case[1] }))
      for _, set in ipairs({ {}, "data.memory=0" }) do
        support.fails(path .. ": dog/bad.jpg: " .. case[2], images.read, path, nil, set)
      end
    end)
  end

  it("a file over 1 GiB", function()
    local path = images.within(folder(PETS), "truncate -s 1025M dog/1.png")
    support.fails("dog/1.png: an image file may have at most 1 GiB", images.read, path)
  end)
end)

describe("Semi-Aves", function()
  local function birds(test_list)
    return folder(below("semi_fgvc/", {
      ["trainval_images/2/0.jpg"] = 1,
      ["trainval_images/10/0.jpg"] = 2,
      ["u_train_in/0.jpg"] = 3,
      ["u_train_out/0.jpg"] = 4,
      ["test/a b.jpg"] = 5,
      ["cub/test.txt"] = "of another set",
      ["semi_aves/l_train_val.txt"] = "trainval_images/2/0.jpg 2\ntrainval_images/10/0.jpg 10\n",
      ["semi_aves/u_train_in.txt"] = "u_train_in/0.jpg -1",
      ["semi_aves/test.txt"] = test_list,
    }))
  end

  it("is read from its lists, however they were saved", function()
    for _, list in ipairs({ "test/a b.jpg 10\n", "\239\187\191.\\test\\a b.jpg\t10 \r\n\r\n" }) do
      assert.equal("2:1 10:2 ?:3 10:5!", (summary("semi-aves", birds(list))))
    end
  end)

  it("has a bad line named", function()
    support.fails("semi_aves/test.txt is missing", summary, "semi-aves", birds(nil))
    for list, cause in pairs({
      ["\ntest/a b.jpg"] = "line 2: it must hold a path and the number of a class",
      ["test/c.jpg 2"] = "line 1: test/c.jpg is missing",
      ["test/a b.jpg -1"] = "line 1: a test image needs a class",
      ["u_train_in/0.jpg 2"] = "line 1: u_train_in/0.jpg is also in semi_aves/u_train_in.txt",
    }) do
      support.fails("semi_aves/test.txt, " .. cause, summary, "semi-aves", birds(list))
    end
  end)
end)
