local host = require("halfmoon.host")
local hm = require("halfmoon")
local names = require("halfmoon.engine.names")
local support = require("tests.support")

local close, fails = support.close, support.fails

describe("save and load", function()
  local folder, path
  before_each(function()
    folder = support.temporary_folder()
    path = folder .. "/a.safetensors"
  end)

  local function handmade(header, data)
    return support.write(
      path,
      string.char(#header % 256, math.floor(#header / 256), 0, 0, 0, 0, 0, 0) .. header .. data
    )
  end

  it("keep every type, shape and value, and the note", function()
    local tensors = {
      ["größe.1"] = hm.tensor({ 0 / 0, -math.huge, 1e-30 }):requires_grad_(),
      strided = hm.arange(6):reshape(2, 3):t(),
      half = hm.randn(3, "bf16"),
      mask = hm.tensor({ true, false, true }),
      scalar = hm.tensor(0.1),
      empty = hm.zeros(2, 0),
    }
    hm.save(path, tensors, 'a "note"\n')
    local loaded, note = hm.load(path)
    assert.same({ names.sorted(tensors), 'a "note"\n' }, { names.sorted(loaded), note })
    for name, tensor in pairs(tensors) do
      assert.same({ tensor.dtype, tensor.shape }, { loaded[name].dtype, loaded[name].shape })
      close(loaded[name], tensor, 0)
    end
  end)

  it("read a file laid out as the format describes", function()
    local loaded, note =
      hm.load(handmade('{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}', "\0\0\192\63"))
    close(loaded.w, { 1.5 })
    assert.is_nil(note)
  end)

  it("read F16 as f32, and I64 as i32 where it fits", function()
    local entry = '{"w":{"dtype":"%s","shape":[%d],"data_offsets":[0,%d]}}'
    local halves = hm.load(handmade(entry:format("F16", 5, 10), "\0\62\0\192\255\123\1\0\0\126")).w
    assert.same({ 1.5, -2, 65504, 2 ^ -24 }, halves:narrow(1, 1, 4):tolist())
    assert.equal(1, halves:isnan():sum():item())
    close(hm.load(handmade(entry:format("I64", 1, 8), "\254" .. ("\255"):rep(7))).w, { -2 })
    fails("does not fit in 32 bits", hm.load, handmade(entry:format("I64", 1, 8), "\0\0\0\0\1\0\0\0"))
    fails("do not fit its shape", hm.load, handmade(entry:format("F16", 2, 8), "12345678"))
  end)

  it("leave the old file and no other after a failure", function()
    hm.save(path, { w = hm.ones(1) })
    fails("expected a tensor", hm.save, path, { w = 2 })
    fails("UTF-8", hm.save, path, { ["\255"] = hm.ones(1) })
    fails("out of memory", hm.save, path, { w = hm.ones(1):expand(2 ^ 22, 2 ^ 21) })
    fails("No such file", hm.save, folder .. "/absent/a", {})
    close(hm.load(path).w, { 1 })
    assert.same({ "a.safetensors" }, host.list_folder(folder))
  end)

  it("refuse a file cut at any byte, and survive one damaged at any byte", function()
    hm.save(path, { a = hm.ones(2, 2), b = hm.arange(3) }, "note")
    local whole, before = support.read(path), hm.memory()
    for at = 1, #whole do
      fails(path, hm.load, support.write(path, whole:sub(1, at - 1)))
      for _, byte in ipairs({ "\0", "9", "-", "\255" }) do
        local ok, result =
          pcall(hm.load, support.write(path, whole:sub(1, at - 1) .. byte .. whole:sub(at + 1)))
        assert(ok or result:find(path, 1, true), result)
      end
    end
    assert.equal(before, hm.memory())
  end)

  it("say what is wrong with a header", function()
    local entry = '"%s":{"dtype":"%s","shape":%s,"data_offsets":%s}'
    for _, case in ipairs({
      { "type F64 is not supported", entry:format("w", "F64", "[1]", "[0,8]") },
      { "do not fit its shape", entry:format("w", "F32", "[3]", "[0,8]") },
      { "do not fit its shape", entry:format("w", "F32", "[1]", "[-4,0]") },
      { "do not fit its shape", entry:format("w", "F32", "[1000000000]", "[0,4000000000]") },
      { "too large", entry:format("w", "F32", "[4294967296,4294967296]", "[0,0]") },
      { "at most 6 sizes", entry:format("w", "F32", "[1,1,1,1,1,1,1]", "[0,4]") },
      {
        "overlaps",
        entry:format("a", "F32", "[2]", "[0,8]") .. "," .. entry:format("b", "F32", "[2]", "[0,8]"),
      },
      { "needs a dtype", '"w":1' },
    }) do
      fails(case[1], hm.load, handmade("{" .. case[2] .. "}", "12345678"))
    end
    fails("No such file", hm.load, folder .. "/absent")
    fails(folder, hm.load, folder)
  end)
end)
