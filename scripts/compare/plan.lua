-- The rows of a comparison. Rows on the same data, labels and split form a group, whose runs pair up by
-- seed. Rows with the same method, rule and model form a family; within a group they are a grid's cells.
local config = require("halfmoon.train.config")
local data = require("halfmoon.data")
local definition = require("halfmoon.train.definition")
local errors = require("halfmoon.engine.errors")
local grid = require("halfmoon.util.grid")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")

---@class hm.PlannedRow
---@field given hm.RunOptions
---@field config hm.Config
---@field options table<string, any> the `set` options that it takes
---@field varied table<string, any> those of them that are a grid's
---@field condition string the split's options that vary between groups
---@field group integer
---@field family string

---Method and rule pairs. "fixmatch:gtr" names one, and a method without a rule appears once.
---@param given table
---@return table[]
local function learners(given)
  local listed, takes_rule = {}, false
  for _, choice in ipairs(options.list(given.method or "fixmatch")) do
    local method, rule = tostring(choice):match("^([^:]+):(.+)$")
    local open = type(choice) ~= "string" or not method
    local rules = open and definition.find("method", choice).rule and options.list(given.rule) or {}
    takes_rule = takes_rule or #rules > 0
    for _, pair in
      ipairs(grid.cross({ open and { method = choice } or { method = method, rule = rule } }, "rule", rules))
    do
      listed[#listed + 1] = pair
    end
  end
  if given.rule and not takes_rule then
    errors.wrong_call("none of these methods takes the rule that was given")
  end
  return listed
end

---@param resolved hm.Config
---@param with_model boolean
---@return string
local function family_name(resolved, with_model)
  local method, rule = resolved.method, resolved.rule
  local own_rule = rule and rule.name ~= method.definition.rule and ":" .. rule.name
  return method.name .. (own_rule or "") .. (with_model and ", " .. resolved.model.name or "")
end

---Splits a `set` into the options that decide the split, and the others.
local function separate(set)
  local of_split, others = {}, {}
  for key, value in pairs(set) do
    local target = data.SPLIT.options[key:match("^data%.(.*)")] and of_split or others
    target[key] = value
  end
  return of_split, others
end

---Those of `shown` that have several values in `set`.
local function varied(shown, set)
  local found = {}
  for key, value in pairs(shown) do
    if set[key] ~= nil and #grid.values(key, set[key]) > 1 then
      found[key] = value
    end
  end
  return found
end

---@param given table as for hm.run, with lists
---@return hm.PlannedRow[]
return function(given)
  local set, rows, known = Overrides.flatten(given.set), {}, {}
  local of_split, others = separate(set)
  local groups = grid.cross({ given }, "dataset", options.list(given.dataset))
  groups = grid.cross(grid.cross(groups, "labels", options.list(given.labels)), "set", grid.points(of_split))
  local models, points = options.list(given.model), grid.points(others)
  local families = grid.cross(grid.cross({ {} }, "model", models), "learner", learners(given))
  grid.cross(grid.cross(groups, "family", families), "point", points) -- refuses too many rows

  for number, group in ipairs(groups) do
    local uses = {}
    for _, family in ipairs(families) do
      local row = options.merge(group, { model = family.model, method = family.learner.method })
      row.rule = family.learner.rule
      local cells = grid.taken(points, function(point)
        local resolved = config.resolve(options.merge(row, { set = options.merge(group.set, point) }))
        return resolved.overrides, resolved
      end, known)
      local name = family_name(cells[1].resolved, #models > 1)
      uses[name] = (uses[name] or 0) + 1 -- two files may give their rules one name
      for _, cell in ipairs(cells) do
        local shown = options.merge(cell.shown)
        for key in pairs(group.set) do
          shown[key] = cell.resolved.overrides.resolved[key]
        end
        rows[#rows + 1] = {
          given = options.merge(row, { set = options.merge(group.set, cell.set) }),
          config = cell.resolved,
          options = shown,
          varied = varied(shown, others),
          condition = grid.text(varied(shown, of_split)),
          group = number,
          family = uses[name] > 1 and ("%s (%d)"):format(name, uses[name]) or name,
        }
      end
    end
  end
  Overrides.refuse_unknown(set, known)
  return rows
end
