-- The `tabular` workload: DAST past its warm-up, on a random table of Adult's shape.
local hm = require("halfmoon")

local LEVELS = 14 -- with the codes for missing and rare values, 16 a column

---@type hm.Workload
return {
  method = "dast",
  model = "transformer",
  options = { numeric = 6, categorical = 8, batch = 256 },
  limits = {
    numeric = { 0, 4096, whole = true },
    categorical = { 0, 4096, whole = true },
    batch = { 1, 2 ^ 14, whole = true },
  },

  set = function(shape)
    return { unlabelled_batch = shape.batch, ["data.header"] = false }
  end,

  write = function(folder, shape)
    local path = folder .. "/random.csv"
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
    return path
  end,
}
