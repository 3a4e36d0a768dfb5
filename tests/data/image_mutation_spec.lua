-- Damaged images and archives are read or refused by name. The sanitized build checks memory as they are.
local bundles = require("halfmoon.engine.bundle")
local hm = require("halfmoon")
local Images = require("halfmoon.engine.image")
local images = require("tests.data.images")
local support = require("tests.support")

local ffi = require("ffi")
ffi.cdef("unsigned long crc32(unsigned long, const char *, unsigned);")
local zlib = ffi.load("libz.so.1")

local ROUNDS = tonumber(os.getenv("HALFMOON_MUTATIONS")) or 40

local function mutate(bytes, draw)
  for _ = 1, draw(3) do
    local at, kind = draw(#bytes + 1), draw(12)
    local before, after = bytes:sub(1, at - 1), bytes:sub(at)
    if kind <= 3 then
      bytes = before .. ({ "", after:sub(draw(20)), after:sub(1, draw(20)) .. after })[kind]
    else
      bytes = before .. string.char(({ 0, 1, 255 })[draw(6)] or draw(256) - 1) .. after:sub(2)
    end
  end
  return bytes
end

-- Mends a PNG's checksums, so that the damage gets past them.
local function with_checksums(png)
  local parts, at = { png:sub(1, 8) }, 9
  while at + 11 <= #png do
    local a, b, c, d = png:byte(at, at + 3)
    local length = ((a * 256 + b) * 256 + c) * 256 + d
    local body = png:sub(at + 4, math.min(at + 7 + length, #png))
    local sum = ffi.new("int32_t[1]", bit.bswap(tonumber(zlib.crc32(0, body, #body))))
    parts[#parts + 1], at = png:sub(at, at + 3) .. body .. ffi.string(sum, 4), at + 12 + length
  end
  return table.concat(parts)
end

describe("a damaged", function()
  local golden = bundles.open("tests/golden/images")
  local folder = support.temporary_folder()

  it("image of each kind gives pixels or a message", function()
    local accepted, total = 0, 0
    for file, name in ipairs(golden.names) do
      local draw, original = support.generator(file), support.read(golden.path .. "/" .. name)
      for _ = 1, ROUNDS do
        local bytes = mutate(original, draw)
        support.write(folder .. "/damaged", name:find("png$") and with_checksums(bytes) or bytes)
        local set = Images.new()
        set:add_files(bundles.open(folder), { 1 })
        local ok, result = pcall(set.load, set, hm.arange(1), draw(20), 2 * draw(2) - 1)
        assert(ok or result:find(folder .. ": damaged: ", 1, true), result)
        accepted, total = accepted + (ok and 1 or 0), total + 1
      end
      collectgarbage() -- closes the folder
    end
    assert.is_true(accepted > total / 20 and accepted < total)
  end)

  local sets = images.within(
    images.folder({
      ["pets/cat/1.png"] = 1,
      ["pets/dog/1.png"] = 2,
      ["idx/train-images-idx3-ubyte"] = images.idx({ 2, 2, 3 }, "twelve bytes"),
      ["idx/train-labels-idx1-ubyte"] = images.idx({ 2 }, "\0\1"),
    }),
    "touch -t 202001010000 */* */*/* && zip -qXD pets.zip pets/*/* "
      .. "&& tar -b1 -cf pets.tar pets/*/* && gzip -nk pets.tar"
  )
  for _, name in ipairs({ "pets.zip", "pets.tar", "pets.tar.gz", "idx/train-images-idx3-ubyte" }) do
    it(name .. " gives a set or a message", function()
      local path = sets .. "/" .. name
      local draw, original, refused = support.generator(#name), support.read(path), 0
      for _ = 1, 2 * ROUNDS do
        support.write(path, mutate(original, draw))
        local dataset = name:find("/") and sets .. "/idx" or path
        local ok, result = pcall(images.read, dataset)
        assert(ok or tostring(result):find(dataset, 1, true), result)
        refused = refused + (ok and 0 or 1)
      end
      assert.is_true(refused > 0 and refused < 2 * ROUNDS)
    end)
  end
end)
