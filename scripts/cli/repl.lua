-- The interactive prompt.
local complete = require("halfmoon.cli.complete")
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")
local pretty = require("halfmoon.cli.pretty")

local repl = { is_open = false }

---Whether more lines could mend a syntax error.
---@param problem string?
---@return boolean
local function is_unfinished(problem)
  return problem ~= nil and problem:sub(-7) == "'<eof>'" and not problem:find("unfinished string")
end

---An expression, or else statements.
---@param code string
---@param name string
---@return function? chunk
---@return string? problem
function repl.compile(code, name)
  local expression, as_expression = load("return " .. code, name, "t")
  if expression then
    return expression
  end
  local statements, problem = load(code, name, "t")
  return statements, not statements and is_unfinished(as_expression) and as_expression or problem
end

---@param ... any
function repl.show(...)
  for i = 1, select("#", ...) do
    io.stdout:write(pretty((select(i, ...))), "\n")
  end
end

---@param chunk function
local function evaluate(chunk)
  jit.off(chunk, true) -- Ctrl-C cannot stop a compiled loop
  local ok, problem = pcall(function()
    repl.show(errors.call_hook(chunk))
  end)
  io.stdout:flush()
  if not ok then
    io.stderr:write(type(problem) == "string" and problem or pretty(problem), "\n")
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

---A local would vanish with its line, so one that starts an entry is made global.
---@param line string
---@return string
local function without_local(line)
  return line:match("^%s*local%s+(function%s.*)") or line:match("^%s*local%s+([%w_,%s]+=.*)") or line
end

---Runs an entry, or returns it if it needs more lines.
---@param code string
---@return string? unfinished
local function enter(code)
  local chunk, problem = repl.compile(code, "=stdin")
  if chunk then
    evaluate(chunk)
  elseif is_unfinished(problem) then
    return code
  else
    io.stderr:write(tostring(problem), "\n")
  end
end

function repl.run()
  repl.is_open = true
  local interactive, home = host.is_terminal(0), os.getenv("HOME")
  if interactive then
    if home then
      host.history(home .. "/.halfmoon_history")
    end
    local version = require("halfmoon").version
    print(("halfmoon %s. Try help() or hm.randn(2, 3). Tab completes; Ctrl-D leaves."):format(version))
  end
  local unfinished
  repeat
    local line = read_line(unfinished and "..> " or "hm> ")
    if line then
      unfinished = enter(unfinished and unfinished .. "\n" .. line or without_local(line))
    elseif interactive then
      unfinished = nil
      print()
    end
  until line == nil
  if unfinished then
    io.stderr:write("the input ended inside a statement\n")
  end
end

return repl
