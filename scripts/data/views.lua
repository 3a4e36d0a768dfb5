-- A user's own views: `view.NAME=FILE.lua` replaces or adds one, and `view.NAME.KEY` sets its options.
local definition = require("halfmoon.train.definition")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local settings = require("halfmoon.engine.settings")

local views = {}
local RESERVED = { plain = true, x = true, y = true, index = true, step = true } -- the batch's other fields

---@param overrides hm.Overrides
---@return table<string, hm.Part>
function views.choose(overrides)
  local chosen = {}
  for _, key in ipairs(names.sorted(overrides.given)) do
    local name = key:match("^view%.([%a_][%w_]*)$")
    if RESERVED[name] then
      errors.wrong_call("a view cannot be called '%s'", name)
    elseif name and overrides:raw(key) ~= "default" then
      local found, title = definition.find("view", overrides:raw(key))
      chosen[name] = { definition = found, name = title, options = overrides:take(key .. ".", found) }
      overrides.resolved[key] = title
    end
  end
  return chosen
end

---What a view may return, unless the rows have an `accept` of their own: tensors of unchanged shapes.
---@param rows table as they were
---@param changed any
---@return table? rows
---@return string? wanted
local function same_shapes(rows, changed)
  for _, field in ipairs(names.sorted(rows)) do
    ---@type any, any
    local old, new = rows[field], type(changed) == "table" and changed[field]
    if handles.is_tensor(old) then
      if not (handles.is_tensor(new) and new:has_shape(old:size())) then
        local got = handles.is_tensor(new) and "shape " .. new:shape_text() or "none"
        return nil, ("rows whose '%s' has shape %s, got %s"):format(field, old:shape_text(), got)
      end
      rows[field] = new:to(old.dtype)
    end
  end
  return rows
end

---@param part hm.Part
---@param built_in table<string, function>
---@return function
local function start(part, built_in)
  local view = setmetatable({ options = part.options }, { __index = part.definition })
  return function(training, index)
    local function draw(name)
      local rows = names.pick("view", built_in, name)(training, index)
      return rows.uploaded and rows:uploaded(settings.device_name()) or rows
    end
    local rows = draw("plain")
    local before = setmetatable(options.merge(rows), getmetatable(rows))
    local accepted, wanted = (before.accept or same_shapes)(
      before,
      errors.call_hook(view.apply, view, rows, draw)
    )
    if not accepted then
      error(
        ("%s: view '%s', apply: it must return %s"):format(errors.end_of(view.apply), part.name, wanted),
        0
      )
    end
    return accepted
  end
end

---@param built_in table<string, function> the modality's
---@param chosen table<string, hm.Part>
---@return table<string, function>
function views.with(built_in, chosen)
  local all = options.merge(built_in)
  for name, part in pairs(chosen) do
    all[name] = start(part, built_in)
  end
  all.tta = not chosen.tta and chosen.weak and all.weak or all.tta
  return all
end

return views
