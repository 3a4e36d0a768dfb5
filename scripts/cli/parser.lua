-- The commands and their options. Each option has the name of a field of the command's Lua call.
local argparse = require("argparse")
local hm = require("halfmoon")

local function add_common(command)
  command:flag("--json", "Print the result as one JSON object.")
  command:option("--data", "A folder to search for data sets (or HALFMOON_DATA)."):argname("DIR")
  command:option("--device", "auto, cpu or cuda.")
  command:option("--precision", "auto, f32 or bf16.")
  command:option("--threads", "By default, one for each core."):argname("N"):convert(tonumber)
  command:flag("--quiet", "Show no progress.")
  return command
end

local function add_set(command, help)
  command:option("--set", help):argname("KEY=VALUE"):count("*")
end

local function add_training(command)
  local dataset = "A name from `halfmoon list datasets`, a CSV or ARFF file, or a Lua file."
  command:option("--dataset", dataset):count(1)
  command:option("--labels", "A count (50), or a share of the training rows (5%).")
  command:option("--method", "A name or a Lua file. By default, fixmatch.")
  command:option("--rule", "A name or a Lua file. By default, the method's own.")
  command:option(
    "--model",
    "A name, a Lua file, hf:OWNER/NAME or its folder. By default, the data set's own."
  )
  command:option("--seed", "By default, 1.")
  command:option("--steps", "By default, 120 epochs."):argname("N")
  command:option("--protocol", "A paper's settings: dast or gtr.")
  add_set(command, "Any other option, such as lr=0.01, rule.threshold=0.9 or view.strong=mine.lua.")
  command
    :option("--label", "A file's label column, by name or number. By default, the last.")
    :argname("COLUMN")
  command:option("--encoding", "A file's text encoding. By default, UTF-8.")
  command:option("--out", "A new folder to keep everything in, for resume, replay and report."):argname("DIR")
  command:flag("--overwrite", "Replace what an earlier --out left in that folder.")
  command:flag("--record", "Keep the predictions for replay. A single run does, up to 256 MiB.")
  command:flag("--no-record", "Keep no predictions."):target("record"):action("store_false")
  command:option("--save-every", "Seconds between checkpoints. By default, 10."):argname("SECONDS")
  return add_common(command)
end

local function add_folder(command)
  command:argument("folder", "What --out made.")
  return add_common(command)
end

---@return table
return function()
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

  local compare = add_training(parser:command("compare", "Run comma lists of choices on the same seeds."))
  compare:option("--seeds", "By default, 5."):argname("N")
  compare:option("--format", "text, markdown, latex or csv.")
  compare:flag("--fresh", "Reuse no finished run.")

  local resume = add_folder(parser:command("resume", "Finish an interrupted run or comparison."))
  resume:flag("--allow-changed", "Go on although Lua files, or halfmoon itself, have changed.")
  for _, part in ipairs({ "dataset", "method", "rule", "model" }) do
    resume:option("--" .. part, "Where its file is now, if it has moved."):argname("PATH")
  end

  local replay = add_folder(parser:command("replay", "Score rules on a run's recorded predictions."))
  replay:option("--rule", "Names or Lua files, with commas between."):count(1)
  replay:option("--periods", "How many parts the run is shown in. By default, 6."):argname("N")
  add_set(replay, "An option of a rule, or a list of its values: rule.threshold=0.8,0.9.")

  local report = add_folder(parser:command("report", "Write a page and figures on a run or comparison."))
  report:option("--figures", "Any of png, svg and pdf. By default, png."):argname("FORMATS")

  add_common(parser:command("list", "Show what is bundled.")):argument(
    "kind",
    "datasets, models, methods or rules."
  )

  add_common(parser:command("doctor", "Show the devices and libraries in use."))

  local bench = add_common(parser:command("bench", "Time a training step."))
  bench:argument("workload", "tabular, graph, wrn, vit, bert or hubert.")
  bench:option("--model", "By default, the workload's own.")
  bench:option("--rule", "By default, one that accepts alternate rows.")
  bench:option("--seconds", "How long to measure. By default, 3.")
  add_set(bench, "numeric=N, categorical=N, or any option of a run.")
  return parser
end
