-- Reading sounds: the formats, damage, and where their classes come from.
local hm = require("halfmoon")
local mutate = require("tests.data.mutate")
local names = require("halfmoon.engine.names")
local sounds = require("tests.data.sounds")
local support = require("tests.support")
local within = require("tests.data.images").within

local WINDOW = { ["data.seconds"] = 0.2 }

describe("a sound", function()
  local expected = sounds.tone(440, 0.2, 16000):narrow(1, 401, 2400)
  for i, kind in ipairs(names.sorted(sounds.FORMATS)) do
    local rate = kind:find("opus") and 48000 or ({ 44100, 8000, 48000, 16000, 22050 })[i % 5 + 1]
    local channels = kind:find("mp3") and 2 or i % 3 + 1
    it(
      ("in %s, at %d Hz with %d channels, is the tone that was saved"):format(kind, rate, channels),
      function()
        local gains = hm.tensor(({ { 1 }, { 1.5, 0.5 }, { 2, 0, 1 } })[channels], "f32")
        local bytes = sounds.encode(kind, sounds.tone(440, 0.2, rate):unsqueeze(2) * gains, rate)
        local is_lossy = kind:find("^8") or kind:find("^mu") or not kind:find("wav") and kind:find("^%a")
        support.close(
          sounds.one(bytes, WINDOW).wave[1]:narrow(1, 401, 2400),
          expected,
          is_lossy and 0.02 or 1e-4
        )
      end
    )
  end

  it("loses what is too high for the new rate, without aliases", function()
    local wave = sounds.one(sounds.wav(sounds.tone(10000, 0.4, 48000), 48000), WINDOW).wave[1]
    assert.is_true(wave:abs():max():item() < 1e-3)
  end)

  it("that is empty or very short lies in silence", function()
    local rows = sounds.one(sounds.wav(hm.zeros(0), 44100))
    support.close(rows.mel[1], hm.full({ 32, 32 }, -1))
    assert.equal(0, rows.wave[1]:abs():sum():item())
    assert.equal(0.5, sounds.one(sounds.wav(hm.tensor({ 0.5 }))).wave[1]:sum():item())
    assert.equal(1, sounds.one(sounds.wav(hm.tensor({ 0.5 }), 96000)).mel:isfinite():all():item())
  end)

  it("that is damaged or past a limit is named", function()
    local noise = hm.rand(20000, 1) - 0.5
    support.fails("a/1.wav: the file is empty", sounds.one, "")
    support.fails("a/1.wav: it cannot be read as sound", sounds.one, "<html>Not found</html>")
    support.fails(
      "a/1.wav: sample 2 is",
      sounds.one,
      sounds.encode("float.wav", hm.tensor({ { 0 }, { 1 / 0 } }), 8000)
    )
    support.fails("a/1.wav: its rate is 1 Hz", sounds.one, sounds.wav(noise:flatten(), 1))
    for _, kind in ipairs({ "16.flac", "vorbis.ogg" }) do
      local bytes = sounds.encode(kind, noise, 8000)
      assert.matches(
        "damaged",
        support.fails("a/1.wav: ", sounds.one, bytes:sub(1, math.floor(0.9 * #bytes)))
      )
    end
  end)

  it("with random damage gives finite values or its name", function()
    local folder, refused = sounds.folder({ ["a/1.wav"] = 100, ["b/1.wav"] = 100 }), 0
    for seed, kind in ipairs({ "16.wav", "float.wav", "16.flac", "16.aiff" }) do
      local draw, bytes = support.generator(seed), sounds.encode(kind, hm.rand(12, 2), 16000)
      for _ = 1, 25 do
        support.write(folder .. "/a/1.wav", mutate(bytes, draw, { "\0", "\255\255\255\127", "\1" }))
        local ok, problem, rows = pcall(sounds.read, folder)
        assert(ok and rows.mel:isfinite():all():item() == 1 or problem:find("a/1.wav: ", 1, true), problem)
        refused = refused + (ok and 0 or 1)
      end
    end
    assert.is_true(refused > 10 and refused < 100)
  end)
end)

describe("the classes of sounds", function()
  local function with_table(text, name)
    local contents = { ["x/a.wav"] = 100, ["x/b.WAV"] = 100, ["y/c.wav"] = 100, ["y/d.wav"] = 100 }
    contents[name or "metadata.csv"] = text
    return sounds.folder(contents)
  end

  it("are their folders, in an archive too", function()
    local folder = sounds.folder({
      ["set/train/dog/a.wav"] = 100,
      ["set/train/cat/b.wav"] = 200,
      ["set/train/cat/cover.jpg"] = "",
      ["set/train/cat/memo.m4a"] = "",
      ["set/test/dog/c.wav"] = 300,
      ["set/d.wav"] = 400,
    })
    local listed, source = sounds.summary(folder .. "/set")
    assert.equal("?:d dog:c! cat:b dog:a", listed)
    assert.matches("memo.m4a, must first be converted", source.remarks[1])
    assert.equal(source.digest, sounds.read(within(folder, "zip -qr set.zip set") .. "/set.zip").digest)
    support.fails("at least 2 classes", sounds.read, folder .. "/set/test")
  end)

  it("come from a table, whose last fold is the test part", function()
    local folder = with_table("File_Name;Fold;Label\r\nx\\a.wav;9;up\r\nb;10;down\r\nc.mp3;9;\r\n")
    assert.equal("up:a down:b! ?:c ?:d", (sounds.summary(folder)))
    assert.equal("up:a! down:b ?:c ?:d", (sounds.summary(folder, "data.fold=9")))
    support.fails("fold '3'", sounds.read, folder, "data.fold=3")
    folder = with_table("path,split,bird\na.wav,train,owl\nd.wav,test,tit\n", "meta/birds.csv")
    assert.equal(
      "owl:a ?:b ?:c tit:d!",
      (sounds.summary(folder, "data.metadata=birds.csv", { label = "bird" }))
    )
    support.fails("--label names", sounds.read, folder, "data.metadata=birds.csv")
    support.fails("other.csv is not in it", sounds.read, folder, "data.metadata=other.csv")
  end)

  it("are refused if a row's file is missing, repeated or ambiguous", function()
    local header = "file,label\na.wav,up\n"
    support.fails(
      "row 2 below the header: there is no sound 'e.wav'",
      sounds.read,
      with_table(header .. "e.wav,up\n")
    )
    support.fails("x/a.wav is also in row 1", sounds.read, with_table(header .. "x/a.wav,down\n"))
    local twins = sounds.folder({ ["x/a.wav"] = 100, ["y/a.wav"] = 100, ["metadata.csv"] = header })
    support.fails("'a.wav' could be x/a.wav or y/a.wav", sounds.read, twins)
  end)

  it("are read from each named set's published layout", function()
    local folder = sounds.folder({
      ["ESC-50-master/meta/esc50.csv"] = "filename,fold,target,category,esc10,src_file,take\n"
        .. "a.wav,1,0,dog,True,7,A\nb.wav,2,9,crow,False,8,A\nc.wav,5,10,rain,True,9,A\n",
      ["ESC-50-master/audio/a.wav"] = 100,
      ["ESC-50-master/audio/b.wav"] = 100,
      ["ESC-50-master/audio/c.wav"] = 100,
      ["UrbanSound8K/metadata/UrbanSound8K.csv"] = "slice_file_name,fsID,start,end,salience,fold,"
        .. "classID,class\n"
        .. "a.wav,1,0,4,1,10,8,siren\nb.wav,2,0,4,1,2,4,drilling\n",
      ["UrbanSound8K/audio/fold10/a.wav"] = 100,
      ["UrbanSound8K/audio/fold2/b.wav"] = 100,
      ["FSDnoisy18k.meta/train.csv"] = "fname,label,manually_verified,noisy_small\n17.wav,Rain,1,0\n",
      ["FSDnoisy18k.meta/test.csv"] = "fname,label\n18.wav,Wind\n",
      ["FSDnoisy18k.audio_train/17.wav"] = 100,
      ["FSDnoisy18k.audio_test/18.wav"] = 100,
      ["fsdd/recordings/3_theo_14.wav"] = 100,
      ["fsdd/recordings/7_theo_4.wav"] = 100,
    })
    for name, expected in pairs({
      esc10 = "dog:a rain:c!",
      esc50 = "dog:a crow:b rain:c!",
      urbansound8k = "siren:a! drilling:b",
      fsdnoisy18k = "Rain:17 Wind:18!",
      fsdd = "3:3_theo_14 7:7_theo_4!",
    }) do
      local listed, source = sounds.summary(name, nil, { data = folder })
      assert.equal(expected, listed)
      assert.matches("not the canonical " .. name, source.notes[1])
    end
  end)
end)
