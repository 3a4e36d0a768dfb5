-- Damaged files are read or refused by name. The sanitized build checks memory as they are.
local hm = require("halfmoon")
local mutate = require("tests.data.mutate")
local support = require("tests.support")
local TableFile = require("halfmoon.engine.table")
local tables = require("tests.data.tables")

local ROUNDS = tonumber(os.getenv("HALFMOON_MUTATIONS")) or 1500
local PIECES = { "\n", "\r", "\0", "\255", "é", "Total", "1e149", "@data\n", "{0 1}", "1/2/03" }
for character in (",;\t \"'\\{}%?-.09("):gmatch(".") do
  PIECES[#PIECES + 1] = character
end

local function features(path, header)
  local file = TableFile.read({ path }, { header = header })
  tables.describe(file)
  local encoding = { label = 0, clip = 5, min_count = 1, max_levels = 3 }
  return file:encode(hm.randperm(file.rows), encoding).numbers
end

describe("a damaged file", function()
  local samples = {
    CSV = tables.CSV,
    ARFF = tables.ARFF .. "{0 Paris, 2 1.5, 3 2024-01-01}\n",
    ["CSV without a header"] = tables.ROWS,
    sheet = "A title\n" .. tables.CSV:gsub(",", ";"):gsub("%.", ",") .. "Total;279;4951,5;;\n",
  }
  for name, sample in pairs(samples) do
    it("made from the " .. name .. " gives finite features or a message", function()
      local draw, accepted = support.generator(#sample), 0
      for _ = 1, ROUNDS do
        local text = sample
        for _ = 1, draw(4) do
          text = mutate(text, draw, PIECES)
        end
        local ok, result = pcall(features, tables.save(text), ({ true, false })[draw(6)])
        accepted = accepted + (ok and 1 or 0)
        if ok then
          assert(result:abs():sum():item() < math.huge, text)
        else
          assert(result:find("t.csv", 1, true), result)
        end
      end
      assert.is_true(accepted > ROUNDS / 20 and accepted < ROUNDS)
    end)
  end
end)
