local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local options = require("halfmoon.util.options")
local runs = require("tests.pretrained.runs")
local socket = require("socket")
local support = require("tests.support")

describe("a model on the hub", function()
  local SERVED, COMMIT = runs.GOLDEN .. "vit", ("c"):rep(40)
  local WEIGHTS = support.read(SERVED .. "/model.safetensors")
  local FIND = [[local folder = require("halfmoon.pretrained.folder").open(...)
    folder:json("config.json") folder:json("optional.json", true) io.write(folder:path("model.safetensors"))]]
  local server, port, log, home

  setup(function()
    log = support.temporary_folder() .. "/log"
    server =
      assert(io.popen(("'%s' tests/pretrained/mock_hub.lua %s %s"):format(support.PROGRAM, SERVED, log)))
    port = assert(server:read("*n"))
  end)
  teardown(function()
    assert(socket.connect("127.0.0.1", port)):send("GET /stop HTTP/1.1\r\n\r\n")
    server:close()
  end)
  before_each(function()
    home = support.temporary_folder()
  end)

  -- Runs the program with none of the user's own settings. Returns its output, errors and requests.
  local function program(words, variables)
    support.write(log, "")
    local own = { HOME = home, HF_ENDPOINT = ("http://127.0.0.1:%d/"):format(port) }
    words.before = 'env -i LUA_PATH="${LUA_PATH-;;}" LUA_CPATH="${LUA_CPATH-;;}"'
    words.environment = options.merge(own, variables)
    local _, out, problems = support.program(words)
    return out, problems, support.read(log)
  end
  local function find(model, variables)
    return program({ "-e", FIND, "hf:owner/" .. model }, variables)
  end

  it("is downloaded once, into the clients' cache, and then needs no network", function()
    local line = "run --model hf:owner/plain --labels 8 --steps 1 --set batch=4 --threads 1 --dataset "
    assert.matches("test accuracy", (program(support.words(line .. runs.images(20)))))
    local path, root = find("plain"), home .. "/.cache/huggingface/hub/models--owner--plain"
    assert.equal(("%s/snapshots/%s/model.safetensors"):format(root, COMMIT), path)
    assert.same({ WEIGHTS, COMMIT }, { support.read(path), support.read(root .. "/refs/main") })
    assert.same({ path, "", "" }, { find("plain") })
    assert.same({ path, "", "" }, { find("plain@" .. COMMIT, { HF_HUB_OFFLINE = "yes" }) })
    local _, problem, requests = find("other", { HF_HUB_OFFLINE = "1" })
    assert.same({ "HF_HUB_OFFLINE", "" }, { problem:match("HF_HUB_OFFLINE"), requests })
  end)

  it("goes where the variables say", function()
    for place, variables in pairs({
      ["/a/huggingface/hub/"] = { XDG_CACHE_HOME = home .. "/a" },
      ["/b/hub/"] = { XDG_CACHE_HOME = home .. "/a", HF_HOME = "~/b" },
      ["/c/"] = { HF_HOME = "~/b", HF_HUB_CACHE = "${HOME}/c" },
    }) do
      assert.equal(1, (find("plain", variables):find(home .. place .. "models--", 1, true)))
    end
  end)

  it("goes on from where a transfer broke, or starts again if the server cannot", function()
    local path, _, requests = find("flaky")
    assert.equal(WEIGHTS, support.read(path))
    assert.matches("bytes=4000%-", requests)
    os.remove(log .. ".cut")
    assert.equal(WEIGHTS, support.read((find("unranged"))))
  end)

  it("goes on from what an earlier process left", function()
    local blobs = home .. "/models--owner--plain/blobs"
    files.make_folder(blobs)
    support.write(
      ("%s/%s.incomplete"):format(blobs, files.digest(COMMIT .. "model.safetensors")),
      WEIGHTS:sub(1, 99)
    )
    local path, _, requests = find("plain", { HF_HUB_CACHE = home })
    assert.same(
      { WEIGHTS, "bytes=99-", {} },
      { support.read(path), requests:match("bytes=%S+"), host.list_folder(blobs) }
    )
  end)

  it("is not kept if its checksum is wrong", function()
    assert.matches("published size and checksum", (select(2, find("corrupt", { HF_HUB_CACHE = home }))))
    assert.same({ "config.json" }, host.list_folder(home .. "/models--owner--corrupt/snapshots/" .. COMMIT))
  end)

  it("gets a token that goes to the endpoint alone", function()
    assert.matches("answered 401.*HF_TOKEN", (select(2, find("private"))))
    local withheld = { HF_TOKEN = "made-up", HF_HUB_DISABLE_IMPLICIT_TOKEN = "1" }
    assert.matches("answered 401", (select(2, find("private", withheld))))
    local path, _, requests = find("renamed", { HF_TOKEN = "made-up" })
    assert.equal(WEIGHTS, support.read(path))
    assert.equal("- -", requests:match("store GET %S+ ([^\n]*)"))
    support.write(home .. "/token", "made-up\r\n")
    assert.equal(WEIGHTS, support.read((find("private", { HF_HOME = home }))))
  end)

  it("is refused under a wrong name", function()
    assert.matches("check the name", (select(2, find("absent"))))
    for _, name in ipairs({ "../x", "a@../b", "" }) do
      local _, problem, requests = find(name)
      assert.same({ "hf:OWNER/NAME", "" }, { problem:match("hf:OWNER/NAME"), requests })
    end
  end)
end)
