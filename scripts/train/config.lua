-- From the options of `hm.run` to everything a run is made of, checked before any work starts.
local data = require("halfmoon.data")
local definition = require("halfmoon.train.definition")
local errors = require("halfmoon.engine.errors")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local pretrained = require("halfmoon.pretrained")
local protocols = require("halfmoon.train.protocols")
local schedules = require("halfmoon.optim.schedules")
local settings = require("halfmoon.engine.settings")
local sources = require("halfmoon.train.sources")

---@class hm.RunOptions: hm.Hardware
---@field dataset string|table a bundled name, or the path of a table or of a Lua file
---@field labels? integer|string a count, or a share of the training part such as "5%"
---@field method? string|table
---@field rule? string|table
---@field model? string|table
---@field seed? integer
---@field steps? integer
---@field protocol? string
---@field set? table|string
---@field data? string the folder that holds data sets
---@field label? string|integer the label column
---@field encoding? string
---@field quiet? boolean no progress bar or notes
---@field out? string the run's folder
---@field overwrite? boolean
---@field record? boolean whether the folder keeps the predictions; by default, if they are small
---@field save_every? number seconds between checkpoints

---A rule, method or model with its options.
---@class hm.Part
---@field definition hm.Definition
---@field name string
---@field options table<string, any>
---@field base? hm.Part the rule that this rule wraps

---@class hm.Config
---@field given hm.RunOptions
---@field sources hm.Sources
---@field seed integer
---@field labels? integer|string
---@field hardware hm.Hardware
---@field quiet boolean
---@field train table<string, any>
---@field data hm.DataChoice
---@field model hm.Part
---@field method hm.Part
---@field rule? hm.Part
---@field overrides hm.Overrides

local config = {}

---The names that `hm.run` takes.
config.KEYS = options.keys([[dataset labels method rule model seed steps protocol set data label encoding
  device precision threads quiet out overwrite record save_every]])

local TRAIN = {
  options = {
    epochs = 120, -- an epoch is a pass over the labelled rows, and at least 5 steps
    steps = 0, -- replaces `epochs`
    batch = 256,
    unlabelled_batch = 256,
    optimiser = "adamw",
    lr = 3e-3,
    weight_decay = 5e-4,
    schedule = "fixmatch",
    warmup = 0.02, -- a share of the run
    clip = 0,
    ema = 0.999,
    ema_horizon = 0.05, -- the average looks back over at most this share of the run
    evaluations = 24,
  },
  limits = {
    epochs = { 1, 1e6 },
    steps = { 0, 2 ^ 31, whole = true },
    batch = { 1, 2 ^ 20, whole = true },
    unlabelled_batch = { 1, 2 ^ 20, whole = true },
    optimiser = { "adam", "adamw", "sgd" },
    lr = { 0 },
    weight_decay = { 0 },
    schedule = names.sorted(schedules),
    warmup = { 0, 1 },
    clip = { 0 },
    ema = { 0, 1 },
    ema_horizon = { 0 },
    evaluations = { 1, whole = true },
  },
}

---@param kind "rule"|"method"|"model"
---@param choice any
---@param overrides hm.Overrides
---@param prefix? string
---@return hm.Part
local function choose(kind, choice, overrides, prefix)
  local found, name = definition.find(kind, choice)
  -- A user's option may share a name, such as `threshold`, with a preset one that means something else.
  local is_bundled = type(choice) == "string" and not choice:find("%.lua$")
  local own = (is_bundled and overrides or overrides:given_only()):take(
    prefix or kind .. ".",
    found,
    prefix and kind .. "."
  )
  return { definition = found, name = name, options = own }
end

---A rule that `wraps` another takes the method's own, unless `rule.base` names one.
---@param choice any
---@param method hm.Part
---@param overrides hm.Overrides
---@param prefix? string
---@return hm.Part
function config.choose_rule(choice, method, overrides, prefix)
  local rule = choose("rule", choice, overrides, prefix)
  if rule.definition.wraps then
    local key = (prefix or "rule.") .. "base"
    local base = overrides:raw(key)
      or (not rawequal(choice, method.definition.rule) and method.definition.rule)
    rule.base = config.choose_rule(base or "fixed", method, overrides, key .. ".")
    overrides.resolved[key] = rule.base.name
  end
  return rule
end

---@param given hm.RunOptions
---@param collected hm.Sources
---@return hm.Config
local function resolve(given, collected)
  if type(given) ~= "table" then
    errors.wrong_call('a run takes a table of options, as in hm.run({ dataset = "digits", labels = 50 })')
  end
  Overrides.refuse_unknown(given, config.KEYS)
  local protocol = given.protocol and names.pick("protocol", protocols, given.protocol) or {}
  local overrides = Overrides.new(given.set, protocol.set or {})
  overrides.given.steps = given.steps and options.convert("steps", given.steps, 0, { 1 })
    or overrides.given.steps

  local chosen = data.choose(given, overrides)
  local named = given.model
    or (protocol.models or {})[chosen.kind]
    or chosen.descriptor.model
    or chosen.modality.model
  local model, suited
  if pretrained.is_named_by(named) then
    model, suited = pretrained.choose(named --[[@as string]], chosen, overrides, given.quiet)
  end
  overrides.preset =
    options.merge(chosen.modality.defaults, chosen.descriptor.defaults, suited, overrides.preset)
  local method = choose("method", given.method or "fixmatch", overrides)
  if given.rule and not method.definition.rule then
    errors.wrong_call("the method '%s' selects no pseudo-labels, so it takes no rule", method.name)
  end
  local rule = given.rule or method.definition.rule
  return {
    given = options.merge(given),
    sources = collected,
    seed = options.convert("seed", given.seed or 1, 0, { 0, 2 ^ 53, whole = true }),
    labels = given.labels,
    hardware = options.merge(
      { device = "auto", precision = "auto" },
      settings.chosen,
      { device = given.device, precision = given.precision, threads = given.threads }
    ),
    quiet = given.quiet or false,
    train = overrides:take("", TRAIN),
    data = chosen,
    model = model or choose("model", named, overrides),
    method = method,
    rule = rule and config.choose_rule(rule, method, overrides),
    overrides = overrides,
  }
end

---Fails on an unknown name, but leaves unknown `set` keys to `checked`.
---@param given hm.RunOptions
---@return hm.Config
function config.resolve(given)
  local collected = {}
  sources.forget_edited()
  return sources.watch(collected, resolve, given, collected)
end

---@param resolved hm.Config
---@return hm.Config
function config.checked(resolved)
  Overrides.refuse_unknown(resolved.overrides.given, resolved.overrides.known)
  return resolved
end

---The configuration of a run in progress, after changes to its options, rule or method.
---@param old hm.Config
---@param changes any
---@param views table<string, any> their options change no data
---@return hm.Config
---@return table<string, string> changed
function config.change(old, changes, views)
  local given, set, changed = options.merge(old.given, old.hardware), {}, {}
  if type(changes) == "table" and type(changes.method) == "table" and changes.method.loss then
    given.method, changes = changes.method, options.merge(changes)
    changed.method, changes.method = given.method.name or "unnamed", nil
  end
  for key, value in pairs(Overrides.flatten(changes)) do
    changed[key] = type(value) == "table" and (value.name or "unnamed") or tostring(value)
    if key == "rule" or key == "method" or key == "steps" then
      given[key] = value
    elseif config.KEYS[key] or key:find("^model%.") or key:find("^data%.") and not views[key:sub(6)] then
      errors.wrong_call("'%s' cannot change during a run; start another", key)
    else
      set[key] = value
    end
  end
  if changed.method and not changed.rule and not definition.find("method", given.method).rule then
    given.rule = nil
  end
  -- Options that belonged to a replaced or edited part go with it.
  given.set = options.merge(Overrides.flatten(old.given.set), set)
  local known = config.resolve(given).overrides.known
  Overrides.refuse_unknown(set, known)
  for key in pairs(given.set) do
    if not known[key] then
      given.set[key] = nil
    end
  end
  return config.resolve(given), changed
end

return config
