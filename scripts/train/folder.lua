-- A run's folder; docs/runs.md lists its files. Each is replaced whole. run.json comes first, so that
-- the folder can always be resumed, and the checkpoint alone says how far the run has come.
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local json = require("halfmoon.engine.json")
local later = require("halfmoon.engine.later")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local portable = require("halfmoon.train.portable")
local record = require("halfmoon.train.record")
local scoring = require("halfmoon.train.scoring")
local settings = require("halfmoon.engine.settings")
local sources = require("halfmoon.train.sources")
local split_file = require("halfmoon.data.split_file")

local FORMAT, SAVE_SHARE, PARTIAL = 1, 0.05, "%.%d+%.partial$"
-- The description is last, so that a folder that is half cleared is still known as ours.
local CONTENTS = {
  run = "result.json checkpoint.safetensors evidence.safetensors metrics.jsonl split.csv code record "
    .. "report.html figures supervised.json run.json",
  comparison = "report.html figures",
}

---@class hm.Folder
---@field path string
---@field description table what run.json holds
---@field due number when the next checkpoint is
local Folder = { FORMAT = FORMAT }
Folder.__index = Folder

---Calls `body(...)` while no other process may write to the folder, if there is one.
---@param path string?
---@param body function
---@param ... any
---@return any ...
function Folder.locked(path, body, ...)
  if not path then
    return body(...)
  end
  local lock = host.lock(path) or errors.raise("%s: another halfmoon is writing to this folder", path)
  return errors.finally(host.unlock, lock, body, ...)
end

---@param description any
---@param place string
---@return table description
function Folder.check(description, place)
  local is_table = type(description) == "table"
  if is_table and type(description.format) == "number" and description.format > FORMAT then
    errors.raise("%s: folder format %s needs a newer halfmoon", place, description.format)
  end
  local fields =
    { format = "number", given = "table", files = "table", kind = "string", directory = "string" }
  for _, key in ipairs(names.sorted(fields)) do
    if not is_table or type(description[key]) ~= fields[key] then
      errors.raise("%s: not a description of a run or comparison: '%s' is not a %s", place, key, fields[key])
    end
  end
  return description
end

---The contents of a folder's run.json or comparison.json.
---@param path any
---@return table
function Folder.describe(path)
  if type(path) ~= "string" then
    errors.wrong_call("give the path of a folder that `--out` made")
  end
  for _, name in ipairs({ "/run.json", "/comparison.json" }) do
    if host.inspect(path .. name) then
      return Folder.check(files.read_json(path .. name), path .. name)
    end
  end
  local cause = host.inspect(path) and "it has no run.json or comparison.json" or "there is no such folder"
  return errors.raise("%s: %s; `--out DIR` makes one", path, cause) --[[@as table]]
end

---Whether a folder holds nothing but a description that a killed process had begun.
---@param path string
---@return boolean
local function is_unused(path)
  local listed = host.list_folder(path)
  return #listed == 0 or #listed == 1 and listed[1]:find("%.json" .. PARTIAL) ~= nil
end

---Removes the files that a killed process was writing.
---@param path string
function Folder.sweep(path)
  for _, name in ipairs(host.list_folder(path)) do
    if name:find(PARTIAL) then
      files.remove(path .. "/" .. name)
    end
  end
end

---Makes an empty folder, and calls `body` with it locked. `overwrite` clears only what halfmoon wrote.
---@param path any
---@param kind "run"|"comparison"
---@param overwrite? boolean
---@param body function
---@return any ...
function Folder.claim(path, kind, overwrite, body)
  if type(path) ~= "string" or path == "" then
    errors.wrong_call("'out' must be the path of a folder")
  end
  files.make_folder(path)
  return Folder.locked(path, function()
    if host.inspect(("%s/%s.json"):format(path, kind)) then
      if not overwrite then
        errors.raise(
          "%s already holds a %s; `halfmoon resume` goes on with it, and --overwrite replaces it",
          path,
          kind
        )
      end
      Folder.describe(path) -- another program's run.json, or a newer format, is left alone
      for name in CONTENTS[kind]:gmatch("%S+") do
        files.remove(path .. "/" .. name)
      end
    elseif not is_unused(path) then
      errors.raise("%s is not empty and holds no %s; choose another folder", path, kind)
    end
    Folder.sweep(path)
    return body()
  end)
end

---What every description starts with.
---@param kind "run"|"comparison"
---@param collected hm.Sources
---@return table
function Folder.heading(kind, collected)
  return {
    format = FORMAT,
    kind = kind,
    version = require("halfmoon").version,
    luajit = jit.version,
    build = sources.build(),
    directory = portable.directory(),
    files = sources.digests(collected),
  }
end

---The options that a described run or comparison goes on with. Changed code is refused unless it is allowed.
---@param path string
---@param description table
---@param changes table options over the stored ones, and `allow_changed`
---@return table given
---@return boolean changed
function Folder.options_to_resume(path, description, changes)
  local file, given = sources.changed(description.files), options.merge(description.given, changes)
  local changed = file ~= nil or description.build ~= sources.build()
  if changed and not changes.allow_changed then
    local copy = file
      and description.kind == "run"
      and (" from %s/code/%s"):format(path, description.files[file]:sub(1, 8))
    local remedy = file and ("put it back%s, or go on"):format(copy or "") or "go on"
    local message = "%s: %s has changed since the %s began; %s with --allow-changed"
    errors.raise(message, path, file or "halfmoon itself", description.kind, remedy)
  end
  given.set = options.merge(description.given.set, Overrides.flatten(changes.set))
  for _, key in ipairs(description.in_memory or {}) do
    if (given[key] or given.set[key]) == nil then
      errors.raise("%s: '%s' was given as a Lua table, so hm.resume needs it again", path, key)
    end
  end
  sources.search(description.directory)
  given.allow_changed = nil
  return given, changed
end

---Gives a run a folder, and writes what describes it.
---@param run hm.Run
---@param path string
---@param keeping { record: boolean, save_every: number }
function Folder.attach(run, path, keeping)
  run.folder = setmetatable({ path = path, description = { keeping = keeping } }, Folder)
  run.folder.due = C.hm_seconds() + keeping.save_every
  run.folder:write_description(run)
  files.write(path .. "/split.csv", split_file.text(run.data.parts))
  run.recorder = keeping.record and record.start(run, path .. "/record") or nil
end

---Makes the folder that `out` names, if it names one.
---@param run hm.Run
---@param given hm.RunOptions
function Folder.create(run, given)
  local keeping = { save_every = options.convert("save_every", given.save_every or 10, 0, { 0, 1e9 }) }
  if given.record and not (given.out and run.config.rule) then
    errors.wrong_call("recording needs --out, and a method that selects pseudo-labels")
  elseif given.out then
    keeping.record = given.record or given.record == nil and run.config.rule ~= nil and record.is_small(run)
    Folder.claim(given.out, "run", given.overwrite, function()
      Folder.attach(run, given.out, keeping)
      if run.state.step > 0 then
        settings.with(run.config.hardware, run.folder.save, run.folder, run, true)
      end
    end)
  end
end

---Writes run.json, and copies of the user's files.
---@param run hm.Run
function Folder:write_description(run)
  local given, in_memory = portable.options(run.config)
  self.description = options.merge(Folder.heading("run", run.config.sources), {
    keeping = self.description.keeping,
    given = given,
    in_memory = in_memory,
    options = run.config.overrides.resolved,
    hardware = settings.with(run.config.hardware, settings.describe),
    data = run.source.digest,
  })
  files.write_json(self.path .. "/run.json", self.description)
  for path, digest in pairs(self.description.files) do
    local folder = ("%s/code/%s"):format(self.path, digest:sub(1, 8))
    files.make_folder(folder)
    files.write(folder .. path:match("/[^/]*$"), run.config.sources[path])
  end
end

---@param run hm.Run
function Folder:write_metrics(run)
  local lines = {}
  for i, entry in ipairs(run.state.history) do
    lines[i] = json.encode(entry, 15) .. "\n"
  end
  files.write(self.path .. "/metrics.jsonl", table.concat(lines))
end

---Writes a checkpoint.
---@param run hm.Run
---@param with_result? boolean and what a report needs
function Folder:save(run, with_result)
  later.settle()
  local started = C.hm_seconds()
  if #names.sorted(run.config.sources) ~= #names.sorted(self.description.files) then
    self:write_description(run) -- a hook has loaded another file
  end
  if run.recorder then
    run.recorder:flush()
  end
  run:save(self.path .. "/checkpoint.safetensors")
  self:write_metrics(run)
  if with_result then
    local result, model = scoring.summarise(run)
    require("halfmoon.report.evidence").save(run, model, self.path .. "/evidence.safetensors")
    files.write_json(self.path .. "/result.json", result)
  end
  local now, every = C.hm_seconds(), self.description.keeping.save_every
  self.due = now + (every > 0 and math.max(every, (now - started) / SAVE_SHARE) or 0)
end

---Called after each step.
---@param run hm.Run
---@param evaluated boolean
function Folder:keep_up(run, evaluated)
  if C.hm_seconds() >= self.due or run.recorder and run.recorder:is_full() then
    self:save(run)
  elseif evaluated and run.config.train.evaluations <= 1000 then -- else writing would outgrow training
    self:write_metrics(run)
  end
end

return Folder
