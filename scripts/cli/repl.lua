-- The interactive prompt.
local complete = require("halfmoon.cli.complete")
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")
local pretty = require("halfmoon.cli.pretty")

local repl = {}

---An expression, or else statements.
---@param code string
---@param name string
---@return function? chunk
---@return string? problem
function repl.compile(code, name)
  local expression = load("return " .. code, name, "t")
  if expression then
    return expression
  end
  return load(code, name, "t")
end

---@param ... any
function repl.show(...)
  for i = 1, select("#", ...) do
    io.stdout:write(pretty((select(i, ...))), "\n")
  end
end

---@param chunk function
local function evaluate(chunk)
  local ok, problem = pcall(function()
    repl.show(errors.call_hook(chunk))
  end)
  io.stdout:flush()
  if not ok then
    io.stderr:write(tostring(problem), "\n")
  end
end

---The next line; false after Ctrl-C, and nil at the end.
---@param prompt string
---@return string|false|nil
local function read_line(prompt)
  if host.is_terminal(0) then
    return host.read_line(prompt, complete)
  end
  return io.stdin:read("*l")
end

function repl.run()
  if host.is_terminal(0) then
    local home = os.getenv("HOME")
    if home then
      host.history(home .. "/.halfmoon_history")
    end
    print(("halfmoon %s. Try hm.randn(2, 3). Tab completes; Ctrl-D leaves."):format(require("halfmoon").version))
  end
  local pending = ""
  for line in function()
    return read_line(pending == "" and "hm> " or "..> ")
  end do
    -- A local would vanish with its line, so one at the start of a line is made global.
    local code = line and (pending == "" and line:gsub("^local%s+([^=]+=)", "%1") or pending .. line) or ""
    local chunk, problem = repl.compile(code, "=stdin")
    pending = problem and problem:find("'<eof>'$") and code .. "\n" or ""
    if not line then
      print()
    elseif chunk then
      evaluate(chunk)
    elseif pending == "" then
      io.stderr:write(problem, "\n")
    end
  end
  if pending ~= "" then
    io.stderr:write("the input ended inside a statement\n")
  end
end

return repl
