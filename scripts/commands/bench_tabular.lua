-- The `tabular` workload: DAST past its warm-up, on a random table of Adult's shape, with a rule
-- that accepts alternate rows, unless `rule` names another.
-- `set` takes `numeric`, `categorical` and any option of a run.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local random = require("halfmoon.engine.random")
local Run = require("halfmoon.train.run")

local LEVELS = 14 -- with the codes for missing and rare values, 16 a column
local SHAPE = {
  options = { numeric = 6, categorical = 8, batch = 256 },
  limits = {
    numeric = { 0, 4096, whole = true },
    categorical = { 0, 4096, whole = true },
    batch = { 1, 2 ^ 14, whole = true },
  },
}

local alternate = {
  name = "alternate",
  weigh = function(_, u)
    return (hm.arange(#u.index) % 2):eq(1)
  end,
}

---@param path string
---@param shape table<string, integer>
local function write_table(path, shape)
  local file = assert(io.open(path, "w"))
  for row = 1, 5 * math.max(shape.batch, 256) do -- two batches of each kind
    local cells = hm.randn(shape.numeric):tolist()
    for _, level in ipairs(hm.randint(LEVELS, { shape.categorical }):tolist()) do
      cells[#cells + 1] = "level" .. level
    end
    cells[#cells + 1] = row % 2
    assert(file:write(table.concat(cells, ","), "\n"))
  end
  assert(file:close())
end

---@param given table
---@return hm.Run
return function(given)
  local overrides, path = Overrides.new(given.set, {}), os.tmpname()
  return errors.finally(os.remove, path, function()
    local shape = overrides:take("", SHAPE)
    random.with(1, "table", 0, write_table, path, shape)
    local set = options.merge({
      unlabelled_batch = shape.batch,
      lr = 1e-4,
      schedule = "constant",
      warmup = 0,
      evaluations = 1,
      ["data.weak"] = 0,
      ["data.header"] = false,
      ["method.warmup_epochs"] = 0,
      ["method.refresh_epochs"] = 1e9, -- propagation is timed with whole runs
    }, overrides.given)
    set.numeric, set.categorical = nil, nil
    return Run.new({
      dataset = path,
      labels = "50%",
      method = "dast",
      rule = given.rule or alternate,
      model = given.model or "transformer",
      steps = 2 ^ 30,
      set = set,
      device = given.device,
      precision = given.precision,
      threads = given.threads,
      quiet = true,
    })
  end)
end
