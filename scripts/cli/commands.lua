-- The command line of run, compare, list and bench. Each is one call of `hm`.
local argparse = require("argparse")
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local json = require("halfmoon.engine.json")
local report = require("halfmoon.cli.report")

local function add_common(command)
  command:flag("--json", "Print the result as one JSON object.")
  command:option("--data", "A folder to search for data sets (or HALFMOON_DATA)."):argname("DIR")
  command:option("--device", "auto, cpu or cuda.")
  command:option("--precision", "auto, f32 or bf16.")
  command:option("--threads", "By default, one for each core."):argname("N"):convert(tonumber)
  return command
end

local function add_training(command)
  command:option("--dataset", "A name from `halfmoon list datasets`, or a CSV or ARFF file."):count(1)
  command:option("--labels", "A count (50), or a share of the training rows (5%).")
  command:option("--method", "A name or a Lua file. By default, fixmatch.")
  command:option("--rule", "A name or a Lua file. By default, the method's own.")
  command:option("--model", "A name or a Lua file. By default, the data set's own.")
  command:option("--seed", "By default, 1.")
  command:option("--steps", "By default, 120 epochs."):argname("N")
  command:option("--protocol", "A paper's settings: dast or gtr.")
  command
    :option("--set", "Any other option, such as lr=0.01 or rule.threshold=0.9.")
    :argname("KEY=VALUE")
    :count("*")
  command
    :option("--label", "A file's label column, by name or number. By default, the last.")
    :argname("COLUMN")
  command:option("--encoding", "A file's text encoding. By default, UTF-8.")
  command:flag("--quiet", "Show no progress.")
  return add_common(command)
end

local function make_parser()
  local parser = argparse("halfmoon", "Semi-supervised learning, scripted in Lua."):command_target("command")
  parser:usage(table.concat({
    "Usage: halfmoon                     the REPL",
    "       halfmoon FILE.lua [ARG...]   a script; also halfmoon -e CODE",
    "       halfmoon COMMAND [OPTION...]",
  }, "\n"))
  parser:flag("--version", "Print the version."):action(function()
    print("halfmoon " .. hm.version)
    os.exit(0, true)
  end)
  add_training(parser:command("run", "Train one model and score it."))
  add_training(
      parser:command(
        "compare",
        "Run comma lists of data sets, labels, methods, rules and options on the same seeds."
      )
    )
    :option("--seeds", "By default, 5.")
    :argname("N")
  add_common(parser:command("list", "Show what is bundled.")):argument(
    "kind",
    "datasets, models, methods or rules."
  )
  local bench = add_common(parser:command("bench", "Time a training step."))
  bench:argument("workload", "tabular.")
  bench:option("--model", "By default, the workload's own.")
  bench:option("--seconds", "How long to measure. By default, 3.")
  bench:option("--set", "numeric=N, categorical=N, or any option of a run."):argname("KEY=VALUE"):count("*")
  return parser
end

-- The contract lists these, so they are null when they do not apply.
local function with_nulls(result, ...)
  for _, key in ipairs({ ... }) do
    result[key] = result[key] or json.null
  end
end

---@param words string[]
return function(words)
  local ok, given = make_parser():pparse(words)
  if not ok then
    errors.wrong_call("%s\nSee `halfmoon --help` or `halfmoon COMMAND --help`.", given)
  end
  local command, as_json = given.command, given.json
  given.command, given.json, given[command] = nil, nil, nil
  given.data = command ~= "bench" and given.data or nil

  -- Whatever a user's rule prints is not part of the result.
  local real_print = print
  if as_json then
    io.output(io.stderr)
    _G.print = function(...)
      for i = 1, select("#", ...) do
        io.stderr:write(i > 1 and "\t" or "", tostring((select(i, ...))))
      end
      io.stderr:write("\n")
    end
  end
  local result = hm[command](given)
  if not as_json then
    return report[command](result)
  elseif command == "run" then
    with_nulls(result, "coverage", "precision", "rule")
  end
  for _, row in ipairs(result.rows or {}) do
    with_nulls(row, "rule", "gain_low", "gain_high")
    row.options = next(row.options) and row.options or json.empty_object
  end
  real_print(json.encode(result, 15))
end
