-- The `hm` table: everything that a script, a rule or the REPL uses.
local archive = require("halfmoon.engine.archive")
local C = require("halfmoon.engine.library")
local handles = require("halfmoon.engine.handles")
local joining = require("halfmoon.engine.tensor.shape")
local names = require("halfmoon.engine.names")
local random = require("halfmoon.engine.random")
local settings = require("halfmoon.engine.settings")
local statistics = require("halfmoon.engine.statistics")
local tensor = require("halfmoon.engine.tensor")

---A function whose module is loaded at its first call. Those modules' own rules and methods
---require this one.
---@param module string
---@param name? string
---@return function
local function lazy(module, name)
  return function(...)
    local loaded = require("halfmoon." .. module)
    return (name and loaded[name] or loaded)(...)
  end
end

---@class hm
---@field [string] function
local hm = {
  version = require("ffi").string(C.hm_version()),
  nn = require("halfmoon.nn"),
  optim = require("halfmoon.optim"),

  is_tensor = handles.is_tensor,
  cat = joining.cat,
  stack = joining.stack,
  save = archive.save,
  load = archive.load,
  auroc = statistics.auroc,
  gaussian_mixture = statistics.gaussian_mixture,

  manual_seed = random.manual_seed,
  rand = random.rand,
  randn = random.randn,
  randint = random.randint,
  randperm = random.randperm,
  dropout = random.dropout,

  configure = settings.configure,
  no_grad = settings.no_grad,
  enable_grad = settings.enable_grad,

  cluster = lazy("engine.clustering", "cluster"),
  alignment = lazy("train.alignment"),
  kde = lazy("engine.density", "kde"),
  tsne = lazy("engine.density", "tsne"),
  plot = lazy("report.terminal", "plot"),
  report = lazy("commands.report"),

  rule = lazy("train.definition", "rule"),
  method = lazy("train.definition", "method"),
  model = lazy("train.definition", "model"),
  dataset = lazy("train.definition", "dataset"),
  view = lazy("train.definition", "view"),
  paused = lazy("train.run", "paused"),
  start = lazy("train.run", "start"),
  run = lazy("commands.run"),
  compare = lazy("commands.compare"),
  resume = lazy("commands.resume"),
  replay = lazy("commands.replay"),
  format = lazy("compare.format"),
  help = lazy("cli.help"),
  list = lazy("commands.list"),
  bench = lazy("commands.bench"),
  doctor = lazy("commands.doctor"),
}

---Seconds on a clock that never goes back.
---@return number
function hm.seconds()
  return C.hm_seconds()
end

---Bytes held by tensors that are still in use.
---@return number
function hm.memory()
  handles.collect()
  return C.hm_memory_used()
end

-- Every tensor method is also a function, as in hm.exp(x), unless the name is taken.
local groups =
  { require("halfmoon.engine.constructors"), require("halfmoon.engine.functional"), tensor.methods }
for _, group in ipairs(groups) do
  for name, value in pairs(group) do
    hm[name] = hm[name] or value
  end
end

return names.strict("function of hm", hm)
