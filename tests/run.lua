-- Runs the specs under busted, inside the halfmoon program. From the repository root:
--
--   build/bin/halfmoon tests/run.lua [BUSTED_OPTION...] [FILE_OR_FOLDER...]
--
-- Options take the form --name=value. Without a path it runs every *_spec.lua under tests/.
local words = { "--no-auto-insulate", "--lpath=./?.lua;./?/init.lua", "--pattern=_spec%.lua$", ... }

local has_path = false
for _, word in ipairs(words) do
  has_path = has_path or word:sub(1, 1) ~= "-"
end
if not has_path then
  words[#words + 1] = "tests"
end
_G.arg = words

-- Comparisons must neither read nor fill the user's cache.
local ffi = require("ffi")
ffi.cdef("int setenv(const char *name, const char *value, int overwrite);")
local cache = os.tmpname()
ffi.C.setenv("HALFMOON_CACHE", cache .. ".cache", 1)

-- busted raises nil when a spec fails. Leaving through the program's own exit closes Lua, so that
-- a leak checker sees only real leaks.
local ok, problem = pcall(function()
  require("busted.runner")({ standalone = false })
end)
if package.loaded["tests.support"] then
  require("tests.support").remove_temporary_folders()
end
require("halfmoon.engine.files").remove(cache .. ".cache")
os.remove(cache)
if not ok then
  error(problem or "the specs did not all pass", 0)
end
