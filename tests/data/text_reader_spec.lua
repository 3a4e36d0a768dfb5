local data = require("halfmoon.data")
local mutate = require("tests.data.mutate")
local Overrides = require("halfmoon.train.overrides")
local support = require("tests.support")
local Texts = require("halfmoon.data.text_rows")
local texts = require("tests.data.texts")

local ROWS = texts.rows(12)
local CSV, JSONL =
  "label,text\n" .. texts.lines(ROWS, "LABEL,TEXT\n"),
  texts.lines(ROWS, '{"text": "TEXT", "label": "LABEL"}\n')

local function strings(name, contents, set, label)
  return select(2, texts.read(texts.save(name, contents), set, label)):strings()
end

describe("a file of texts", function()
  local function listed(format, open, close)
    return open .. texts.lines(ROWS, format):sub(1, -3) .. close
  end

  for name, contents in pairs({
    ["plain.csv"] = CSV,
    ["bare.csv"] = texts.lines(ROWS, '"LABEL","","TEXT"\n'),
    ["windows.csv"] = "\239\187\191id;review;topic\r\n" .. texts.lines(ROWS, "NUMBER;TEXT;LABEL\r\n"),
    ["id-last.tsv"] = "topic\tsentence\tidx\n" .. texts.lines(ROWS, "LABEL\tTEXT\tNUMBER\n"),
    ["lines.jsonl"] = JSONL,
    ["loose.ndjson"] = texts.lines(
      ROWS,
      '\n{"meta": {"a": [1]},\n "label": "LABEL", "text": "TEXT", "note": null}'
    ),
    ["array.json"] = listed('{"text": "TEXT", "label": "LABEL"},\n', "[", "]"),
    ["usb.json"] = listed('"NUMBER": {"ori": "TEXT", "label": "LABEL"}, ', "{", "}"),
  }) do
    it("is read from " .. name, function()
      local source, rows = texts.read(texts.save(name, contents))
      local found, read = {}, rows:strings()
      for i, label in ipairs(source.labels:tolist()) do
        found[i] = { source.classes[label], read[i] }
      end
      assert.same(ROWS, found)
    end)
  end

  it("keeps quotes, line breaks and escapes", function()
    assert.equal('a "b",\nc\\n', strings("a.csv", CSV .. 'pets,"a ""b"",\nc\\n"\n')[13])
    assert.equal('é "🙂"\n!', strings("a.jsonl", JSONL .. [[{"text": "\u00e9 \"\ud83d\ude42\"\n!"}]])[13])
    local tsv = texts.lines(ROWS, "LABEL\tTEXT\n")
    assert.same(
      { '"So good', 'he said"' },
      { unpack(strings("a.tsv", tsv .. 'pets\t"So good\nfood\the said"\n'), 13) }
    )
    assert.equal("two\nlines", strings("a.tsv", tsv .. 'pets\t"two\nlines"\n')[13])
  end)

  it("joins its columns of text, unless options name some", function()
    local contents = "kind,title,body,stars\n" .. texts.lines(ROWS, "LABEL,on the page no NUMBER,TEXT,1\n")
    assert.equal("on the page no 1 " .. ROWS[1][2], strings("a.csv", contents)[1])
    assert.equal("1 on the page no 1", strings("a.csv", contents, "data.text=stars,2", "kind")[1])
    support.fails("named twice", strings, "a.csv", contents, "data.text=kind", "kind")
    support.fails("did you mean 'body'", strings, "a.csv", contents, "data.text=bdy")
  end)

  it("leaves a row without a label unlabelled", function()
    assert.equal(0, texts.read(texts.save("a.csv", CSV .. ",some more words\n")).labels[13]:item())
    assert.equal(
      0,
      texts.read(texts.save("a.jsonl", JSONL .. '{"text": "more", "label": null}')).labels[13]:item()
    )
  end)

  it("is told from a table", function()
    local function kind(format, set)
      return texts.choose(texts.save("a.csv", texts.lines(ROWS, format)), set).kind
    end
    assert.equal("text", kind("NUMBER,LABEL,TEXT\n"))
    assert.equal("text", kind("LABEL,今日は東京で会議が開かれましたNUMBER\n"))
    assert.equal("table", kind("NUMBER,NUMBER.5,LABEL,TEXT\n"))
    assert.equal("table", kind("LABEL,Mr John NUMBER\n"))
    assert.equal("table", kind("LABEL,would not say what it was\n"))
    assert.equal("table", kind("LABEL,NUMBER 2 3 4 5 6 7\n"))
    assert.equal("table", kind("LABEL,TEXT\n", "data.modality=table"))
    assert.equal("text", kind("LABEL,NUMBER\n", "data.modality=text"))
  end)

  it("is refused with the place and the cause", function()
    for contents, message in pairs({
      [JSONL .. '{"text": "a" "label": 1}'] = "a.jsonl, line 13: '}' expected",
      [JSONL .. '\n{"text": "a'] = "a.jsonl, line 14: premature end",
      [JSONL .. '"a"'] = "a.jsonl, line 13: '[' or '{' expected",
      ["// a comment\n" .. JSONL] = "a.jsonl, line 1: '[' or '{' expected",
      [JSONL .. "[1]"] = "line 13: each record must be an object",
      [JSONL .. '{"text": "\233"}'] = "line 13: this is not UTF-8",
      [texts.lines(ROWS, '{"text": "TEXT"}\n')] = "no column looks like a label",
      [texts.lines(ROWS, '{"label": "LABEL"}\n')] = "no column besides the label",
      [texts.lines(ROWS, '{"text": "TEXT", "label": NUMBER}\n')] = "12 different values in 12 rows",
      [""] = "no rows",
    }) do
      support.fails(message, strings, "a.jsonl", contents)
    end
  end)

  it("survives damage", function()
    local draw, read = support.generator(5), 0
    local pieces = { '"', "\t", "\n", "\0", "\255", "{", "}", "[", "\\", '"new": [1], ', "\\u0000" }
    for i = 1, 150 do
      local name, whole = "a.jsonl", JSONL
      if i % 2 == 0 then
        name, whole = "a.tsv", CSV:gsub(",", "\t")
      end
      local ok, result = pcall(strings, name, mutate(whole, draw, pieces), "data.modality=text")
      assert.is_true(ok or result:find(name, 1, true) ~= nil, result)
      read = read + (ok and 1 or 0)
    end
    assert.is_true(read > 0 and read < 150)
  end)
end)

describe("a folder of texts", function()
  local function folder(name)
    local path = support.temporary_folder() .. "/" .. name
    os.execute("mkdir " .. path)
    support.write(
      path .. "/train.json",
      texts.lines(ROWS, '{"ori": "TEXT", "aug_0": "NUMBER", "aug_1": "", "label": "LABEL"}')
    )
    support.write(path .. "/dev.json", '{"0": {"ori": "first\\\\nsecond", "label": "pets"}}')
    support.write(path .. "/test.json", '[{"label": "food", "ori": "a"}, {"ori": "b"}]')
    return path
  end

  it("has its parts and translations, packed or not", function()
    local path = folder("set")
    os.execute(("cd %s && gzip dev.json && tar czf ../set.tgz ."):format(path))
    for _, place in ipairs({ path, path .. ".tgz" }) do
      local source, rows = texts.read(place)
      assert.same({ 14 }, source.test_rows:tolist())
      assert.same({ "first\\nsecond", "a", "b" }, rows:narrow(13, 3):strings())
      assert.same({ "12", "", "", "" }, Texts.new(rows:narrow(12, 2).translations):strings())
    end
  end)

  it("is found for a named set, and noted if it is not whole", function()
    local given = { dataset = "yelp", data = folder("yelp_review") }
    local source = data.read(data.choose(given, Overrides.new({}, {})), true)
    assert.same({ "first second" }, source.describe(source.test_rows - 1))
    assert.matches("15 texts, and the whole set 700000", source.notes[1])
  end)
end)
