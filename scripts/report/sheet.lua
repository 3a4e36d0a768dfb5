-- A sheet of a run's views: a line for each of some labelled images, and a few draws of each view.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local Images = require("halfmoon.engine.image")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local Picture = require("halfmoon.report.picture")
local random = require("halfmoon.engine.random")

local DEFAULTS = { images = 10, draws = 4, views = "" }
local LIMITS = { images = { 1, 64, whole = true }, draws = { 1, 16, whole = true } }
local SIDE, GAP, VIEW_GAP, NAME_WIDTH = 64, 2, 10, 110
local BUILT_IN = "plain, weak, strong, tta"

---Labelled rows, taking the classes in turn.
---@param labels integer[]
---@param count integer
---@return hm.Tensor
local function choose_rows(labels, count)
  local seen, turns = {}, {}
  for row, label in ipairs(labels) do
    seen[label] = (seen[label] or 0) + 1
    turns[row] = seen[label]
  end
  local by_class = constructors.tensor(labels, "i32"):argsort()
  return by_class[constructors.tensor(turns, "i32")[by_class]:argsort()]:narrow(
    1,
    1,
    math.min(count, #labels)
  )
end

---The built-in views, and then the user's.
---@param data hm.Data
---@return string[]
local function all_views(data)
  local listed, built_in = options.list(BUILT_IN), options.keys((BUILT_IN:gsub(",", "")))
  for _, name in ipairs(names.sorted(data.views)) do
    listed[#listed + 1] = not built_in[name] and name or nil
  end
  return listed
end

---Each draw as u8 [B, H, W, C]. A view without randomness is drawn once.
---@param run hm.Run
---@param view string
---@param rows hm.Tensor
---@param count integer
---@return hm.Tensor[]
local function draw_view(run, view, rows, count)
  local data, draws = run.data, {}
  local stored = data.training --[[@as hm.StoredImages]]
  for draw = 1, count do
    local levels =
      stored:levels(random.with(run.config.seed, "sheet " .. view, draw, data.view, data, view, rows).pixels)
    draws[#draws + 1] = not (draws[1] and levels:equal(draws[1])) and levels or nil
  end
  return draws
end

---@param run hm.Run
---@param path string
---@param given? { images: integer?, draws: integer?, views: string? }
---@return string path
return function(run, path, given)
  local chosen, data = options.resolve(DEFAULTS, given, LIMITS), run.data
  if type(path) ~= "string" then
    errors.wrong_call('a sheet needs a file, as in run:sheet("views.png")')
  elseif run.config.data.kind ~= "image" then
    errors.wrong_call("a sheet shows images, and %s holds none", run.source.name)
  elseif run.config.data.encode then
    errors.wrong_call("a run on frozen features holds no images; draw the sheet without model.frozen")
  end
  local picture, rows =
    Picture.new("Views of " .. run.source.name:match("([^/]*)/*$")),
    choose_rows(data.labels:tolist(), chosen.images)
  local left, top = Picture.MARGIN + NAME_WIDTH, picture.height + 20
  for i, label in ipairs(data.labels[rows]:tolist()) do
    local name = Picture.fit(data.classes[label], NAME_WIDTH - VIEW_GAP)
    picture:text(name, left - VIEW_GAP, top + (i - 0.5) * (SIDE + GAP), { anchor = 1 })
  end
  for _, view in ipairs(chosen.views == "" and all_views(data) or options.list(chosen.views)) do
    local draws = draw_view(run, view, rows, chosen.draws)
    picture:text(Picture.fit(view, #draws * SIDE), left, top - 10)
    for _, levels in ipairs(draws) do
      for i = 1, #rows do
        picture:add({ png = Images.png(levels[i]), x = left, y = top + (i - 1) * (SIDE + GAP), width = SIDE })
      end
      left = left + SIDE + GAP
    end
    left = left + VIEW_GAP
  end
  picture.width = math.max(picture.width, left)
  picture:finish(top + #rows * (SIDE + GAP)):save(path)
  return path
end
