local engine = require("halfmoon.engine.text")
local hm = require("halfmoon")
local random = require("halfmoon.engine.random")
local support = require("tests.support")
local Texts = require("halfmoon.data.text_rows")

local GOLDEN = support.golden("wordpiece")
local VOCABULARY, UNCASED = table.concat(GOLDEN.pieces, "\n"), GOLDEN.cases[1].spelling

local function lists(ids, starts)
  local found, all, firsts = {}, ids:tolist(), starts:tolist()
  for i = 1, #firsts - 1 do
    found[i] = { unpack(all, firsts[i], firsts[i + 1] - 1) }
  end
  return found
end

local function pieces(strings, longest, spelling, vocabulary)
  local ids, starts = engine.pieces(Texts.of(strings), vocabulary or VOCABULARY, spelling or UNCASED, longest)
  return lists(ids - 1, starts)
end

describe("WordPiece", function()
  it("gives the ids that tokenizers gives", function()
    local strings = {}
    for i, bytes in ipairs(GOLDEN.texts) do
      strings[i] = string.char(unpack(bytes))
    end
    for _, case in ipairs(GOLDEN.cases) do
      assert.same(case.ids, pieces(strings, 512, case.spelling))
    end
    assert.same(GOLDEN.cases[1].ids, pieces(strings, 512, UNCASED, VOCABULARY:gsub("\n", "\r\n") .. "\r\n"))
  end)

  it("cuts a long text, even within a word", function()
    local whole = pieces({ "a unaffable b" }, 512)[1]
    assert.same({ whole[1], whole[2], whole[3], whole[#whole] }, pieces({ "a unaffable b" }, 4)[1])
  end)

  it("refuses a vocabulary without BERT's special tokens", function()
    support.fails("no line [UNK]", pieces, { "a" }, 8, UNCASED, "[PAD]\na")
  end)

  it("takes any bytes", function()
    local draw, strings = support.generator(3), {}
    for i = 1, 200 do
      strings[i] = ("."):rep(draw(600) - 1):gsub(".", function()
        return string.char(i % 2 == 0 and 127 + draw(128) or draw(256) - 1)
      end)
    end
    for _, ids in ipairs(pieces(strings, 16)) do
      assert.same({ 2, 3, true }, { ids[1], ids[#ids], #ids <= 16 })
    end
    assert.equal(
      201,
      #select(2, Texts.of(strings):augment(hm.arange(200), { 0.3, 0.3, 0.3 }, true):ngrams(3, 99))
    )
  end)
end)

describe("n-grams", function()
  it("are each counted once, whatever their case, and never span a mask", function()
    local bags = lists(Texts.of({ "a b a b", "Á B", "b a", "a [MASK] b", "", "ab" }):ngrams(2, 2 ^ 20))
    local a, ab, b, ba = unpack(bags[1])
    assert.same({ { a, ab, b, ba }, { a, ab, b }, { b, ba, a }, { a, b }, {} }, { unpack(bags, 1, 5) })
    assert.not_equal(ab, bags[6][1])
  end)
end)

describe("a view of texts", function()
  local words = {}
  for i = 1, 2000 do
    words[i] = tostring(i)
  end
  local batch = Texts.of({ table.concat(words, " "), "東京 big\tcity", "" })

  local function view(index, chances, seed, from)
    from = from or batch
    return random.with(seed or 1, "view", 1, from.augment, from, hm.tensor(index), chances, true):strings()
  end

  it("drops, masks and swaps words at the given rates", function()
    support.close(#support.words(view({ 1 }, { 0.2, 0, 0 })[1]) / 2000, 0.8, 0.03)
    support.close(select(2, view({ 1 }, { 0, 0.3, 0 })[1]:gsub("%[MASK%]", "")) / 2000, 0.3, 0.03)
    local swapped, falls = support.words(view({ 1 }, { 0, 0, 0.1 })[1]), 0
    for i = 2, #swapped do
      falls = falls + (tonumber(swapped[i]) < tonumber(swapped[i - 1]) and 1 or 0)
    end
    support.close(falls / 2000, 0.09, 0.02)
    table.sort(swapped, function(a, b)
      return tonumber(a) < tonumber(b)
    end)
    assert.same(words, swapped)
  end)

  it("takes a Chinese character as a word, and never empties a text", function()
    assert.same({ ("[MASK] "):rep(4):sub(1, -2), "" }, view({ 2, 3 }, { 0, 1, 0 }))
    assert.same({ "東京 big\tcity" }, view({ 2 }, { 1, 0, 0 }))
  end)

  it("depends on the stream and the position alone", function()
    local chances = { 0.2, 0.1, 0.1 }
    local both = view({ 1, 1 }, chances)
    assert.equal(both[2], view({ 2, 1 }, chances)[2])
    assert.not_equal(both[1], both[2])
    assert.not_equal(both[1], view({ 1 }, chances, 2)[1])
  end)

  it("is any translation that is not empty, where there is one", function()
    local translated = Texts.new(engine.pack({ "a", "b" }), engine.pack({ "x", "", "y", "", "", "" }))
    local seen = {}
    for _, text in ipairs(view((hm.arange(400) % 2 + 1):tolist(), { 0, 1, 0 }, 1, translated)) do
      seen[text] = (seen[text] or 0) + 1 / 400
    end
    support.close(seen, { x = 0.25, y = 0.25, ["[MASK]"] = 0.5 }, 0.05)
  end)

  it("is joined and selected, within bounds", function()
    assert.same(
      { "", "東京 big\tcity", "" },
      Texts.join({ batch:narrow(3, 1), batch:narrow(2, 2) }):strings()
    )
    support.fails("text 4 is outside 1..3", batch.select, batch, hm.tensor({ 4 }))
    local broken = Texts.new({ bytes = batch.bytes, starts = batch.starts + 1 })
    support.fails("of 'starts'", broken.strings, broken)
  end)
end)
