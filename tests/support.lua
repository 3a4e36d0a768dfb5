-- What the specs share.
local assert = require("luassert")
local hm = require("halfmoon")
local host = require("halfmoon.host")
local json = require("halfmoon.engine.json")

local support = {}

function support.read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

-- Returns the path.
function support.write(path, text)
  local file = assert(io.open(path, "wb"))
  file:write(text)
  file:close()
  return path
end

-- The contents of tests/golden/NAME.json.
function support.golden(name)
  return json.decode(support.read("tests/golden/" .. name .. ".json"))
end

local function plain(value)
  return hm.is_tensor(value) and value:tolist() or value
end

-- Where and how the two first differ, or nil.
local function difference(actual, expected, tolerance)
  actual, expected = plain(actual), plain(expected)
  if type(actual) == "table" and type(expected) == "table" then
    if #actual ~= #expected then
      return (": expected %d entries, got %d"):format(#expected, #actual)
    end
    for key, item in pairs(expected) do
      local found = difference(actual[key], item, tolerance)
      if found then
        return ("[%s]%s"):format(key, found)
      end
    end
    return nil
  elseif type(actual) == "number" and type(expected) == "number" then
    local near = math.abs(actual - expected) / math.max(1, math.abs(expected)) <= tolerance
    if near or (actual ~= actual and expected ~= expected) then
      return nil
    end
  end
  return actual ~= expected and (": expected %s, got %s"):format(tostring(expected), tostring(actual)) or nil
end

-- Asserts that numbers, nested lists or tensors agree in shape and value. The tolerance (1e-5 by
-- default) is absolute below 1 and relative above. NaN matches NaN.
function support.close(actual, expected, tolerance)
  local found = difference(actual, expected, tolerance or 1e-5)
  if found then
    error("value" .. found, 2)
  end
end

-- Asserts that `body(...)` raises a message containing `fragment`, and returns the message.
function support.fails(fragment, body, ...)
  local ok, message = pcall(body, ...)
  if ok or not tostring(message):find(fragment, 1, true) then
    error(("expected an error containing %q, got %s"):format(fragment, ok and "none" or tostring(message)), 2)
  end
  return message
end

-- Park and Miller's generator; returns a number from 1 to n.
function support.generator(state)
  return function(n)
    state = state * 48271 % 2147483647
    return state % n + 1
  end
end

local function quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

local folders = {}

-- A new, empty folder, which tests/run.lua removes at the end.
function support.temporary_folder()
  local pipe = assert(io.popen("mktemp -d"))
  folders[#folders + 1] = assert(pipe:read("*l"))
  pipe:close()
  return folders[#folders]
end

function support.remove_temporary_folders()
  while #folders > 0 do
    os.execute("rm -rf " .. quote(table.remove(folders)))
  end
end

-- The program that is running these specs.
support.PROGRAM = select(2, host.inspect("/proc/self/exe"))

-- Runs it with a list of arguments, or a line of them; returns the exit status, stdout and stderr.
-- `args.input` is its stdin, `args.environment` a table of variables to set, and `args.before` shell text
-- to put first, such as "cd there;" or "timeout 1".
function support.program(args)
  if type(args) == "string" then
    args = support.words(args)
  end
  local folder, words = support.temporary_folder(), { args.before or "", "env" }
  for name, value in pairs(args.environment or {}) do
    words[#words + 1] = quote(name .. "=" .. value)
  end
  words[#words + 1] = quote(support.PROGRAM)
  for _, word in ipairs(args) do
    words[#words + 1] = quote(word)
  end
  support.write(folder .. "/in", args.input or "")
  local at = quote(folder)
  local command = ("(%s; exit $?) <%s/in >%s/out 2>%s/err; echo $?"):format(
    table.concat(words, " "),
    at,
    at,
    at
  )
  local pipe = assert(io.popen(command))
  local status = pipe:read("*n")
  pipe:close()
  return status, support.read(folder .. "/out"), support.read(folder .. "/err")
end

-- The words of a line, added to `args`.
function support.words(line, args)
  args = args or {}
  for word in line:gmatch("%S+") do
    args[#args + 1] = word
  end
  return args
end

-- What a command that must succeed prints with --json, decoded and as text.
function support.result_of(line, args)
  local status, out, problems = support.program(support.words(line .. " --json", args))
  assert.equal(0, status, problems)
  return json.decode(out), out
end

return support
