-- A run: one data set, model, method and rule, at some step of its schedule.
local assemble = require("halfmoon.train.assemble")
local C = require("halfmoon.engine.library")
local carry = require("halfmoon.train.carry")
local checkpoint = require("halfmoon.train.checkpoint")
local config = require("halfmoon.train.config")
local data = require("halfmoon.data")
local errors = require("halfmoon.engine.errors")
local Folder = require("halfmoon.train.folder")
local loop = require("halfmoon.train.loop")
local options = require("halfmoon.util.options")
local scoring = require("halfmoon.train.scoring")
local settings = require("halfmoon.engine.settings")
local sources = require("halfmoon.train.sources")
local step = require("halfmoon.train.step")

---Everything that training changes.
---@class hm.RunState
---@field step integer
---@field model hm.Network
---@field optimiser hm.Optimiser
---@field method hm.Method
---@field sums table the monitor's
---@field history table[] one entry an evaluation
---@field changes? { step: integer, set: table }[] each call of `set` and `reload`
---@field best? hm.Best

---@class hm.Run
---@field config hm.Config
---@field source hm.Source
---@field data hm.Data
---@field facts hm.Facts
---@field monitor hm.Monitor
---@field state hm.RunState
---@field baseline hm.Baseline
---@field steps integer the schedule's length
---@field pass integer steps between calls of the rule's `pass_end`
---@field seconds number
---@field since? number when the training in progress began
---@field live? boolean someone holds the run, so it must outlive an error
---@field folder? hm.Folder
---@field recorder? hm.Recorder
---@field batch hm.Batch during a step
---@field guess? hm.Guess during a step
---@field guess_used? boolean whether the method has dealt with the rule's losses
local Run = { loss = step.loss }
Run.__index = Run

---@type hm.Run?
local paused

---The live run that stopped early last.
---@return hm.Run?
function Run.paused()
  return paused
end

---Calls `body(run, ...)` on the run's hardware, noting the files that it loads.
local function within(run, body, ...)
  return sources.watch(run.config.sources, settings.with, run.config.hardware, body, run, ...)
end

---A run at step 0, without a folder.
---@param given hm.RunOptions
---@param read? fun(resolved: hm.Config): hm.Source
---@return hm.Run
function Run.new(given, read)
  local started, resolved = C.hm_seconds(), config.resolve(given)
  local self = setmetatable({ config = config.checked(resolved) }, Run)
  within(self, function()
    self.source = read and read(resolved) or data.read(resolved.data, resolved.quiet)
    assemble(self)
  end)
  self.seconds = C.hm_seconds() - started
  return self
end

---A run at step 0, with the folder that `out` names.
---@param given hm.RunOptions
---@param read? fun(resolved: hm.Config): hm.Source
---@return hm.Run
function Run.open(given, read)
  local self = Run.new(given, read)
  Folder.create(self, given)
  return self
end

---A live run at step 0.
---@param given hm.RunOptions
---@return hm.Run
function Run.start(given)
  local self = Run.open(given)
  self.live = true
  return self
end

---@return string
function Run:title()
  local rule, method = self.config.rule, self.config.method
  local own_rule = rule and rule.name ~= method.definition.rule and ":" .. rule.name
  return ("%s%s on %s, seed %d"):format(method.name, own_rule or "", self.source.name, self.config.seed)
end

function Run:__tostring()
  return ("%s: step %d of %d"):format(self:title(), self.state.step, self.steps)
end

---@return number seconds spent on this run
function Run:elapsed()
  return self.seconds + (self.since and C.hm_seconds() - self.since or 0)
end

---@param self hm.Run
---@param last integer
local function train_until(self, last)
  self.since = C.hm_seconds()
  local whole, problem = loop(self, last)
  self.seconds, self.since = self:elapsed(), nil
  if self.folder and whole then
    local saved, failure = pcall(self.folder.save, self.folder, self, true)
    problem = problem or not saved and failure or nil
  end
  if type(problem) == "string" and self.live then
    paused = self
    problem = ("%s\npaused after step %d of %d; hm.paused():train() goes on"):format(
      problem,
      self.state.step,
      self.steps
    )
  elseif type(problem) == "string" and self.folder then
    problem = ("%s\n`halfmoon resume %s` goes on from the last checkpoint"):format(problem, self.folder.path)
  end
  if problem then
    error(problem, 0)
  end
end

---Trains `steps` more steps, or to the end of the schedule, which it never passes.
---@param steps? integer
---@return hm.Run self
function Run:train(steps)
  local more = options.convert("steps", steps or self.steps, 0, { 0, whole = true })
  local last = math.min(self.state.step + more, self.steps)
  Folder.locked(self.folder and self.folder.path, settings.enable_grad, within, self, train_until, last)
  return self
end

---The scores of the model that did best on validation, as `halfmoon run --json` prints them.
---@return table
function Run:result()
  return (within(self, scoring.summarise))
end

---Goes on with other options, or another rule or method. Lua files are read again.
---@param changes table<string, any>
---@return hm.Run self
function Run:set(changes)
  local resolved, flat = config.change(self.config, changes, self.data.views)
  local snapshot = carry.capture(self, carry.replaced(self, resolved))
  sources.watch(resolved.sources, carry.rebuild, self, resolved, snapshot, true)
  carry.note_change(self, next(flat) and flat or { code = "reloaded" })
  if self.folder then
    Folder.locked(self.folder.path, within, self, function()
      self.folder:write_description(self)
      self.folder:save(self, true)
    end)
  end
  return self
end

---Goes on with the present text of its Lua files.
---@return hm.Run self
function Run:reload()
  return self:set({})
end

---An independent run that goes on from the same state.
---@param keep? { out: string?, overwrite: boolean? } a folder of its own
---@return hm.Run
function Run:fork(keep)
  local given = options.resolve({ out = "", overwrite = false }, keep)
  local twin = { config = self.config, source = self.source, seconds = self.seconds, live = true }
  within(setmetatable(twin, Run), carry.build, carry.capture(self))
  if given.out ~= "" then
    Folder.create(twin, options.merge(given, { record = false }))
  end
  return twin
end

---Writes the whole state to one safetensors file.
---@param path string
function Run:save(path)
  local about = options.merge(self.folder and self.folder.description, { seconds = self:elapsed() })
  checkpoint.save(path, carry.capture(self), carry.identity(self), about)
end

---Takes the state that a run with the same options saved.
---@param path string
---@return hm.Run self
function Run:restore(path)
  if self.folder then
    errors.wrong_call("this run's folder holds its own history; restore into a :fork() of it")
  end
  within(self, carry.restore, path)
  return self
end

---The most confident wrong pseudo-labels.
---@param count? integer
---@return table
function Run:mistakes(count)
  return require("halfmoon.report.mistakes")(self, count)
end

---Saves a picture of some images and their views.
---@param path string
---@param given? { images: integer?, draws: integer?, views: string? }
---@return string path
function Run:sheet(path, given)
  return within(self, require("halfmoon.report.sheet"), path, given)
end

---A curve of the run so far, for the terminal.
---@param name? string
---@param given? { file: string?, width: integer?, height: integer? }
---@return table
function Run:plot(name, given)
  return require("halfmoon.report.terminal").run(self, name, given)
end

return Run
