-- hm.compare: every combination of the listed choices, on the same seeds.
local config = require("halfmoon.train.config")
local data = require("halfmoon.data")
local definition = require("halfmoon.train.definition")
local errors = require("halfmoon.engine.errors")
local interval = require("halfmoon.util.interval")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local Run = require("halfmoon.train.run")

local MOST_ROWS = 10000
-- Commas in these are part of the value.
local NOT_GRIDS =
  { ["data.categorical"] = true, ["data.numeric"] = true, ["data.drop"] = true, ["data.separator"] = true }

---Each of `cells`, once for every value of the field `key`.
---@param cells table[]
---@param key string
---@param values any[]
---@return table[]
local function cross(cells, key, values)
  local crossed = {}
  if #cells * #values > MOST_ROWS then
    errors.wrong_call("a comparison has at most %d rows", MOST_ROWS)
  end
  for _, cell in ipairs(cells) do
    for i = 1, math.max(#values, 1) do
      crossed[#crossed + 1] = options.merge(cell, { [key] = values[i] })
    end
  end
  return crossed
end

---Method and rule pairs. "fixmatch:gtr" names one, and a method without a rule appears once.
---@param given table
---@return table[]
local function learners(given)
  local listed, takes_rule = {}, false
  for _, choice in ipairs(options.list(given.method or "fixmatch")) do
    local method, rule = tostring(choice):match("^([^:/]+):(.+)$")
    local open = not method and definition.find("method", choice).rule
    takes_rule = takes_rule or open
    for _, pair in
      ipairs(
        cross({ { method = method or choice, rule = rule } }, "rule", open and options.list(given.rule) or {})
      )
    do
      listed[#listed + 1] = pair
    end
  end
  if given.rule and not takes_rule then
    errors.wrong_call("none of these methods takes the rule that was given")
  end
  return listed
end

---The options of every row, and the `set` options that each one takes.
---@param given table
---@return { options: hm.RunOptions, set: table }[]
local function plan(given)
  local cells, grid, set = { options.merge(given) }, { {} }, Overrides.flatten(given.set)
  cells[1].seeds, cells[1].rule = nil, nil
  for _, key in ipairs({ "dataset", "labels", "model" }) do
    cells = cross(cells, key, options.list(given[key]))
  end
  for _, key in ipairs(names.sorted(set)) do
    grid = cross(grid, key, (NOT_GRIDS[key] or set[key] == "") and { set[key] } or options.list(set[key]))
  end

  local rows, known = {}, {}
  for _, cell in ipairs(cross(cells, "method", learners(given))) do
    local seen = {} -- an option that this method lacks must not repeat its row
    for _, point in ipairs(grid) do
      local row = { options = options.merge(cell, cell.method, { set = point }), set = {} }
      local overrides, signature = config.resolve(row.options).overrides, ""
      known = options.merge(known, overrides.known)
      for _, key in ipairs(names.sorted(point)) do
        if overrides.known[key] then
          row.set[key] = overrides.resolved[key] == nil and point[key] or overrides.resolved[key]
          signature = ("%s %s=%s"):format(signature, key, tostring(point[key]))
        end
      end
      rows[#rows + 1], seen[signature] = not seen[signature] and row or nil, true
    end
  end
  Overrides.refuse_unknown(set, known)
  return rows
end

---Reads a data set, unless it was the last one read with these options.
---@return fun(resolved: hm.Config): hm.Source
local function source_cache()
  local key, source
  return function(resolved)
    local wanted = { resolved.data.name }
    for _, name in ipairs(names.sorted(resolved.data.options)) do
      wanted[#wanted + 1] = type(resolved.data.options[name]) == "string" and resolved.data.options[name]
        or nil
    end
    if key ~= table.concat(wanted, "\0") then
      key, source = table.concat(wanted, "\0"), data.read(resolved.data, resolved.quiet)
    end
    return source
  end
end

---@return table
local function run_row(planned, seeds, read)
  local row, validations = { options = planned.set, scores = {}, seconds = 0 }, {}
  for i = 1, seeds do
    local resolved = config.resolve(planned.options)
    resolved.seed = resolved.seed + i - 1
    local result = Run.new(resolved, read(resolved)):train():result()
    for _, key in ipairs({ "dataset", "notes", "labels", "method", "rule", "model", "metric" }) do
      row[key] = result[key]
    end
    row.scores[i], validations[i], row.seconds = result.test, result.validation, row.seconds + result.seconds
  end
  row.validation = interval.of(validations)
  row.mean, row.deviation = interval.of(row.scores)
  return row
end

---@param given table as for hm.run, with lists, and `seeds`
---@return { seeds: integer, rows: table[] }
return function(given)
  if type(given) ~= "table" then
    errors.wrong_call("compare takes a table of options")
  end
  Overrides.refuse_unknown(given, options.merge(config.KEYS, { seeds = true }))
  local seeds = options.convert("seeds", given.seeds or 5, 0, { 1, 10000, whole = true })
  local rows, read, first = {}, source_cache(), nil
  for i, planned in ipairs(plan(given)) do
    local row, gains = run_row(planned, seeds, read), {}
    -- Runs pair up only on the same data and labels, so each such group has its own first row.
    first = first and first.dataset == row.dataset and first.labels == row.labels and first or row
    for seed, score in ipairs(row.scores) do
      gains[seed] = score - first.scores[seed]
    end
    local gain, _, margin = interval.of(gains)
    row.gain, row.gain_low, row.gain_high = gain, margin and gain - margin, margin and gain + margin
    rows[i] = row
  end
  return { seeds = seeds, rows = rows }
end
