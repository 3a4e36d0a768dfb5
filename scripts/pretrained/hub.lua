-- Models of the Hugging Face hub, in the cache that its own clients keep.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")

local hub = {}

---@param name string "hf:OWNER/NAME"
---@return fun(file: string): string?
function hub.finder(name, _)
  local home = os.getenv("HF_HOME") or os.getenv("HOME") .. "/.cache/huggingface"
  local root = (os.getenv("HF_HUB_CACHE") or home .. "/hub") .. "/models--" .. name:sub(4):gsub("/", "--")
  if not host.inspect(root .. "/refs/main") then
    errors.raise("%s: it is not in %s", name, root)
  end
  local snapshot = root .. "/snapshots/" .. files.read(root .. "/refs/main") .. "/"
  return function(file)
    return host.inspect(snapshot .. file) and snapshot .. file or nil
  end
end

return hub
