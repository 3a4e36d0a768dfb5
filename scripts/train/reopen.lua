-- The run in a folder, at its last checkpoint.
local carry = require("halfmoon.train.carry")
local checkpoint = require("halfmoon.train.checkpoint")
local config = require("halfmoon.train.config")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local Folder = require("halfmoon.train.folder")
local host = require("halfmoon.host")
local options = require("halfmoon.util.options")
local Run = require("halfmoon.train.run")
local sources = require("halfmoon.train.sources")

---Another build may have other defaults, so the run keeps those that it began with. Only the options of
---the user's own files follow those files.
---@param given table
---@param description table
local function keep_defaults(given, description)
  local known = config.resolve(given).overrides.known
  for key, value in pairs(description.options or {}) do
    local part = key:match("^(.*)%.") or ""
    local choice = given.set[part] or given[part == "data" and "dataset" or part]
    local is_users = type(choice) == "table" or tostring(choice):find("%.lua$")
    if known[key] and given.set[key] == nil and not is_users and not key:find("%.base$") then
      given.set[key] = value
    end
  end
end

---@param path string
---@param changes table options over the stored ones, and `allow_changed`
---@return hm.Run
local function reopen(path, changes)
  local description, saved = Folder.describe(path), path .. "/checkpoint.safetensors"
  Folder.sweep(path)
  Folder.sweep(path .. "/record")
  if host.inspect(saved) then -- run.json may be ahead of it, if options changed during the run
    description = Folder.check(select(3, checkpoint.load(saved)), saved)
  end
  local given, changed = Folder.options_to_resume(path, description, changes)
  if description.build ~= sources.build() then
    keep_defaults(given, description)
  end
  local run = Run.new(options.merge({ precision = description.hardware.precision }, given))
  if run.source.digest ~= description.data then
    errors.raise("%s: the data has changed since the run began, so it cannot go on", path)
  elseif host.inspect(saved) then
    sources.watch(run.config.sources, carry.restore, run, saved, changed)
  end
  for file in pairs(description.files) do -- hooks that have already run may have loaded some
    run.config.sources[file] = run.config.sources[file] or host.inspect(file) and files.read(file) or nil
  end
  if changed then
    carry.note_change(run, { code = "changed" })
  end
  Folder.attach(run, path, description.keeping)
  return run
end

---@param path string
---@param changes table
---@return hm.Run
return function(path, changes)
  return Folder.locked(path, reopen, path, changes)
end
