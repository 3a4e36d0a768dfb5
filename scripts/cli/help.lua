-- hm.help. Its texts are the manual's: each table row in docs/ that starts with names in code spans.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local handles = require("halfmoon.engine.handles")
local hm = require("halfmoon")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")

local OVERVIEW = [[
  run = hm.start({ dataset = "digits", labels = 50 })   a live run
  run:train(200)     trains; Ctrl-C pauses          run:plot("coverage")   a curve
  run:mistakes()     wrong pseudo-labels            run:result()           the scores
  run:set({ ["rule.threshold"] = 0.8 })             run:reload()           run:fork()
help(x) explains a function, a tensor or a run, or a name such as "topk", "weigh" or "freematch".
The manual is in ]]

---@class hm.HelpEntry
---@field usage string such as "x:topk(k, dim?)"
---@field name string such as "x:topk"
---@field text string
---@field page string

---@return hm.HelpEntry[]
local function read_entries()
  local entries = {}
  for _, page in ipairs(host.list_folder(host.library .. "docs")) do
    local manual = page:find("%.md$") and files.read(host.library .. "docs/" .. page) or ""
    for first, rest in manual:gmatch("\n| (`[^\n]-) |([^\n]*)") do
      local text =
        rest:gsub("%s*|%s*$", ""):gsub("^%s*|?%s*", ""):gsub("%s*|[%s|]*", "; "):gsub("%[(.-)%]%b()", "%1")
      for usage in first:gmatch("`(.-)`") do
        entries[#entries + 1] = { usage = usage, name = usage:match("^[%w_.:+-]*"), text = text, page = page }
      end
    end
  end
  return entries
end

---The name by which a user reaches a value, or a prefix of its members' names.
---@param value any
---@return string?
local function name_of(value)
  local Run = require("halfmoon.train.run")
  if handles.is_tensor(value) or getmetatable(value) == Run or hm.nn.is_module(value) then
    return handles.is_tensor(value) and "x:" or hm.nn.is_module(value) and "module:" or "run:"
  end
  local module = hm.nn.Linear(0, 0)
  local owners = {
    { "x:", require("halfmoon.engine.tensor").methods },
    { "hm.", hm },
    { "hm.nn.", hm.nn },
    { "hm.optim.", hm.optim },
    { "run:", Run },
    { "module:", getmetatable(getmetatable(module).__index).__index },
    { "optimiser:", getmetatable(getmetatable(hm.optim.SGD(module)).__index).__index },
  }
  for _, owner in ipairs(owners) do
    if rawequal(owner[2], value) then
      return owner[1]
    end
  end
  for _, owner in ipairs(owners) do
    for _, key in ipairs(names.sorted(owner[2])) do
      if rawequal(owner[2][key], value) then
        return owner[1] .. key
      end
    end
  end
end

---@param entries hm.HelpEntry[]
---@param name string
---@return string[] lines
local function look_up(entries, name)
  local word, exact, alike = name:match("[^.:]*$"), {}, {}
  for _, entry in ipairs(entries) do
    local text = ("%s\n    %s (%s)"):format(entry.usage, entry.text, entry.page)
    if word == "" then
      exact[#exact + 1] = entry.name:match("^.*[.:]") == name and entry.usage or nil
    elseif entry.name:match("[^.:]*$") == word then
      table.insert(entry.name == name and name ~= word and exact or alike, text)
    end
  end
  if not (exact[1] or alike[1]) and word:find("._$") then
    local lines = look_up(entries, name:sub(1, -2))
    lines[#lines + 1] = lines[1] and ("    %s does the same in place."):format(word)
    return lines
  end
  return exact[1] and exact or alike
end

---@param topic any a function or object of halfmoon's, or a name
---@return string
local function explain(topic)
  if type(topic) == "nil" then
    return OVERVIEW .. select(2, host.inspect(host.library .. "docs")) .. "."
  end
  local name = type(topic) == "string" and topic or name_of(topic)
  if not name then
    errors.raise("help: this %s is not one of halfmoon's; give a name, as in help('topk')", type(topic))
  end
  local entries, known = read_entries(), {}
  local lines = look_up(entries, name --[[@as string]])
  if not lines[1] then
    for i, entry in ipairs(entries) do
      known[i] = entry.name:match("[^.:]*$")
    end
    errors.raise("%s", names.unknown("name", tostring(name):match("[^.:]*$"), known))
  end
  return table.concat(lines, "\n")
end

---@param topic any
return function(topic)
  print(explain(topic))
end
