-- The program's entry: a command, a script, `-e` or the REPL. Returns the exit status.
local errors = require("halfmoon.engine.errors")

-- Compiling code that runs only a few times a step costs more than it saves in a short run.
jit.opt.start("hotloop=1000", "hotexit=200")

---Options that may come before a script or `-e`.
local HARDWARE = { ["--device"] = "device", ["--precision"] = "precision", ["--threads"] = "threads" }

---@param chunk function?
---@param problem string?
---@param arguments string[] from the script's name, at 0
local function run_chunk(chunk, problem, arguments)
  if not chunk then
    error(problem, 0)
  end
  _G.arg = arguments
  local results = { errors.call_hook(chunk, unpack(arguments)) }
  if arguments[0] == "-e" and #results > 0 then
    require("halfmoon.cli.repl").show(unpack(results))
  end
end

---@param words string[]
local function dispatch(words)
  local at, hardware = 1, {}
  while HARDWARE[words[at]] and words[at + 1] do
    hardware[HARDWARE[words[at]]], at = tonumber(words[at + 1]) or words[at + 1], at + 2
  end
  local first = words[at]
  local hm = require("halfmoon")
  require("halfmoon.train.sources").install()
  hm.configure(hardware)
  if not first then
    _G.hm, _G.help = hm, hm.help
    require("halfmoon.cli.repl").run()
  elseif first == "-e" and words[at + 1] then
    _G.hm, _G.help = hm, hm.help
    local chunk, problem = require("halfmoon.cli.repl").compile(words[at + 1], "=(command line)")
    run_chunk(chunk, problem, { [0] = first, unpack(words, at + 2) })
  elseif first:find("%.lua$") then
    local chunk, problem = loadfile(first, "t")
    run_chunk(chunk, problem, { [0] = first, unpack(words, at + 1) })
  else
    require("halfmoon.cli.commands")({ unpack(words, at) })
  end
end

---@param words string[]
---@return integer
return function(words)
  local ok, problem = pcall(dispatch, words)
  if ok then
    return 0
  end
  io.stdout:flush()
  io.stderr:write("halfmoon: ", tostring(problem), "\n")
  return errors.is_wrong_call(problem) and 2 or 1
end
