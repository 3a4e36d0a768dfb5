-- A command from the command line: one call of `hm`, and its result on stdout.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local json = require("halfmoon.engine.json")
local make_parser = require("halfmoon.cli.parser")
local names = require("halfmoon.engine.names")
local output = require("halfmoon.cli.output")
local report = require("halfmoon.cli.report")
local tabulate = require("halfmoon.util.tabulate")

-- These are always there, so they are null when they do not apply.
local function with_nulls(result, ...)
  for _, key in ipairs({ ... }) do
    result[key] = result[key] or json.null
  end
end

---@param result table
---@return string
local function as_json(result)
  if result.weights then
    with_nulls(result, "coverage", "precision", "rule")
  end
  for _, row in ipairs(result.rows or {}) do
    with_nulls(row, unpack(row.scores and { "rule", "gain_low", "gain_high" } or { "precision", "balance" }))
    row.options = next(row.options) and row.options or json.empty_object
  end
  return json.encode(result, 15)
end

---@param words string[]
return function(words)
  local ok, given = make_parser():pparse(words)
  if not ok then
    errors.wrong_call("%s\nSee `halfmoon --help` or `halfmoon COMMAND --help`.", given)
  end
  local command, wants_json, format = given.command, given.json, given.format
  given.command, given.json, given.format, given[command] = nil, nil, nil, nil
  if command == "bench" or command == "replay" or command == "doctor" then -- they read no data
    given.data, given.quiet = nil, nil
  end
  names.pick("format", tabulate, format or "text")
  if wants_json or format then
    output.divert()
  end
  local result = hm[command](given)
  if (result.reused or 0) > 0 and not given.quiet then
    io.stderr:write(("Reused %d finished runs; --fresh runs them again.\n"):format(result.reused))
  end
  assert(io.stdout:write(wants_json and as_json(result) or report[command](result, format), "\n"))
  assert(io.stdout:flush())
end
