-- Results as text for a terminal.
local names = require("halfmoon.engine.names")

local report = {}

---Prints rows of cells in columns. `alignment` has an "l" or "r" for each.
---@param rows string[][]
---@param alignment string
local function print_columns(rows, alignment)
  local widths = {}
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row) do
      widths[column] = math.max(widths[column] or 0, #cell)
    end
  end
  for _, row in ipairs(rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      local padding = (" "):rep(widths[column] - #cell)
      cells[#cells + 1] = widths[column] > 0
          and (alignment:sub(column, column) == "r" and padding .. cell or cell .. padding)
        or nil
    end
    print((table.concat(cells, "  "):gsub(" +$", "")))
  end
end

---@param options table<string, any>?
---@return string
local function options_text(options)
  local pairs_text = {}
  for i, key in ipairs(names.sorted(options or {})) do
    pairs_text[i] = key .. "=" .. tostring((options or {})[key])
  end
  return table.concat(pairs_text, " ")
end

---@param quality hm.Quality
---@return string
local function quality_text(quality)
  local precision = quality.precision and (", %.1f%% of them right"):format(quality.precision) or ""
  return ("%.1f%% kept%s"):format(quality.coverage, precision)
end

local function print_notes(result)
  for _, note in ipairs(result.notes) do
    print("note: " .. note)
  end
end

---@param result table
function report.run(result)
  local rule = result.rule and " with rule " .. result.rule or ""
  print(
    ("%s%s, %s on %s, %d labels, seed %d"):format(
      result.method,
      rule,
      result.model,
      result.dataset,
      result.labels,
      result.seed
    )
  )
  local rows = {
    { "test " .. result.metric, ("%.2f"):format(result.test) },
    {
      "validation",
      ("%.2f, best at step %d of %d"):format(result.validation, result.best_step, result.steps),
    },
  }
  rows[#rows + 1] = result.coverage and { "pseudo-labels", quality_text(result) } or nil
  for _, name in ipairs(names.sorted(result.other_labels or {})) do
    rows[#rows + 1] = { name, quality_text(result.other_labels[name]) }
  end
  rows[#rows + 1] = { "time", ("%.1f s"):format(result.seconds) }
  print_columns(rows, "ll")
  print_notes(result)
end

---@param group table[] rows on the same data and labels
---@param seeds integer
local function print_group(group, seeds)
  local first, any_options, models_differ = group[1], false, false
  for _, row in ipairs(group) do
    any_options, models_differ =
      any_options or next(row.options) ~= nil, models_differ or row.model ~= first.model
  end
  print(
    ("%s, %d labels, %s over %d seed%s"):format(
      first.dataset,
      first.labels,
      first.metric,
      seeds,
      seeds == 1 and "" or "s"
    )
  )
  local spread = seeds > 1
  local lines = {
    {
      "method",
      "rule",
      models_differ and "model" or "",
      any_options and "options" or "",
      "validation",
      "test",
      spread and "sd" or "",
      "gain",
      spread and "95% interval" or "",
      "seconds",
    },
  }
  for i, row in ipairs(group) do
    lines[i + 1] = {
      row.method,
      row.rule or "-",
      models_differ and row.model or "",
      options_text(row.options),
      ("%.2f"):format(row.validation),
      ("%.2f"):format(row.mean),
      spread and ("%.2f"):format(row.deviation) or "",
      i > 1 and ("%+.2f"):format(row.gain) or "",
      i > 1 and spread and ("%+.2f to %+.2f"):format(row.gain_low, row.gain_high) or "",
      ("%.1f"):format(row.seconds),
    }
  end
  print_columns(lines, "llllrrrrrr")
  print_notes(first)
end

---@param result { seeds: integer, rows: table[] }
function report.compare(result)
  local group = {}
  for i, row in ipairs(result.rows) do
    local following = result.rows[i + 1]
    group[#group + 1] = row
    if not following or following.dataset ~= row.dataset or following.labels ~= row.labels then
      print_group(group, result.seeds)
      io.stdout:write(following and "\n" or "")
      group = {}
    end
  end
end

---@param result table
function report.list(result)
  local rows = {}
  for _, name in ipairs(result.names) do
    local details = result.details[name]
    rows[#rows + 1] = { name, details.about or "" }
    for line in (options_text(details.options) .. " "):gmatch("%S+ ?%S* ?%S* ?%S* ") do
      rows[#rows + 1] = { "", "  " .. line }
    end
  end
  print_columns(rows, "ll")
end

---@param result table
function report.bench(result)
  local on = result.hardware
  print(
    ("%s, %s: %.2f ms a step (median of %d; %s, %s, %d thread%s)"):format(
      result.workload,
      result.model,
      result.median_ms,
      result.steps,
      on.instructions,
      on.precision,
      on.threads,
      on.threads == 1 and "" or "s"
    )
  )
end

return report
