-- hm.replay: what other rules would have made of a run's recorded predictions.
local C = require("halfmoon.engine.library")
local config = require("halfmoon.train.config")
local errors = require("halfmoon.engine.errors")
local Folder = require("halfmoon.train.folder")
local grid = require("halfmoon.util.grid")
local host = require("halfmoon.host")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local record = require("halfmoon.train.record")
local Replay = require("halfmoon.train.replay")
local settings = require("halfmoon.engine.settings")

local KEYS = options.keys("folder rule set periods device precision threads")
local NOTE = "Replay ignores each rule's effect on training: the predictions are those of the recorded run. "
  .. "Use `compare` to judge a rule."
local ANY_METHOD = { name = "replay", options = {}, definition = { rule = "fixed" } } -- for a wrapping rule

---@param given table
---@return { shown: table, resolved: hm.Part }[]
local function choose_rules(given)
  local set, cells, known = Overrides.flatten(given.set), {}, {}
  for _, choice in ipairs(options.list(given.rule)) do
    local function resolve(point)
      local overrides = Overrides.new(point, {})
      return overrides, config.choose_rule(choice, ANY_METHOD, overrides)
    end
    for _, cell in ipairs(grid.taken(grid.points(set), resolve, known)) do
      cells[#cells + 1] = cell
    end
  end
  if #cells == 0 then
    errors.wrong_call("replay needs rules, as in --rule fixed,flexmatch,mine.lua")
  end
  Overrides.refuse_unknown(set, known)
  return cells
end

---@param path string
---@param given table
---@return table
local function replay(path, given)
  local cells, started = choose_rules(given), C.hm_seconds()
  local about, truth = record.task(path .. "/record")
  local periods = options.convert("periods", given.periods or 6, 0, { 1, 1000, whole = true })
  local replays, predictions = {}, 0
  for i, cell in ipairs(cells) do
    replays[i] = Replay.new(cell.resolved, about, truth, periods)
  end
  for part in record.parts(path .. "/record") do
    local batches = Replay.batches(part)
    for _, one in ipairs(replays) do
      one:feed(batches)
    end
    predictions = predictions + part.index:numel()
  end
  if predictions == 0 then
    errors.raise("%s: the run stopped before it recorded anything; `halfmoon resume` goes on with it", path)
  end
  local rows = {}
  for i, cell in ipairs(cells) do
    rows[i] = options.merge(replays[i]:result(), { rule = cell.resolved.name, options = cell.shown })
  end
  return { rows = rows, predictions = predictions, seconds = C.hm_seconds() - started, note = NOTE }
end

---@param asked table the folder first or as `folder`, `rule`, and perhaps `set` and `periods`
---@return table
return function(asked)
  local path, given = options.subject(asked, "folder")
  Overrides.refuse_unknown(given, KEYS)
  if Folder.describe(path).kind ~= "run" then
    errors.raise("%s holds a comparison; replay one of the folders in its runs/", path)
  elseif not host.inspect(path .. "/record") then
    errors.raise("%s: this run kept no predictions; run a method that has a rule, with --record", path)
  end
  return settings.with({ device = given.device, threads = given.threads }, replay, path, given)
end
