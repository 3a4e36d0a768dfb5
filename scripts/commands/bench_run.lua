-- The run behind a `bench` workload: random data, a constant rate, no evaluation, and a rule that
-- accepts alternate rows, unless `rule` names another.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local images = require("halfmoon.commands.bench_images")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local random = require("halfmoon.engine.random")
local Run = require("halfmoon.train.run")
local settings = require("halfmoon.engine.settings")

---@class hm.Workload
---@field options table<string, integer|string> the shape of its data, which `set` may change
---@field limits table<string, hm.Limit>
---@field on_cuda? table<string, integer> those that differ on a GPU
---@field method string
---@field model string
---@field write fun(folder: string, shape: table<string, integer>): string the data's path
---@field set fun(shape: table<string, integer>, model: string, folder: string): table<string, any>

local WORKLOADS = {
  bert = require("halfmoon.commands.bench_text"),
  graph = require("halfmoon.commands.bench_graph"),
  hubert = require("halfmoon.commands.bench_hubert"),
  tabular = require("halfmoon.commands.bench_tabular"),
  vit = images.vit,
  wrn = images.wrn,
}
local STEADY = { lr = 1e-4, schedule = "constant", warmup = 0, evaluations = 1 }
local STEADY_DAST = {
  ["data.weak"] = 0,
  ["method.warmup_epochs"] = 0,
  ["method.refresh_epochs"] = 1e9, -- propagation is timed with whole runs
}

local alternate = {
  name = "alternate",
  weigh = function(_, u)
    return (hm.arange(#u.index) % 2):eq(1)
  end,
}

---@param name string
---@param given table
---@return hm.Run
return function(name, given)
  local workload = names.pick("workload", WORKLOADS, name)
  local on_cuda = settings.with({ device = given.device }, settings.describe).device == "cuda"
  local overrides, folder = Overrides.new(given.set, on_cuda and workload.on_cuda or {}), os.tmpname()
  return errors.finally(files.remove, folder, function()
    local shape, model = overrides:take("", workload), given.model or workload.model
    local steady = options.merge(STEADY, workload.method == "dast" and STEADY_DAST or {})
    local set = options.merge(steady, workload.set(shape, model, folder), overrides.given)
    for key in pairs(shape) do
      set[key] = key == "batch" and shape.batch or nil
    end
    os.remove(folder)
    files.make_folder(folder)
    return Run.new({
      dataset = random.with(1, "workload", 0, workload.write, folder, shape),
      labels = "50%",
      method = workload.method,
      rule = given.rule or alternate,
      model = model,
      steps = 2 ^ 30,
      set = set,
      device = given.device,
      precision = given.precision,
      threads = given.threads,
      quiet = true,
    })
  end)
end
