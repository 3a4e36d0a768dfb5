-- hm.resume: finishes the run or comparison in a folder.
local Folder = require("halfmoon.train.folder")
local options = require("halfmoon.util.options")
local Overrides = require("halfmoon.train.overrides")
local reopen = require("halfmoon.train.reopen")
local repl = require("halfmoon.cli.repl")

local KEYS =
  options.keys("folder allow_changed dataset method rule model set data device precision threads quiet")

---@param given string|table the folder, or options with it as `folder`
---@return table
return function(given)
  local path, changes = options.subject(given, "folder")
  Overrides.refuse_unknown(changes, KEYS)
  local description = Folder.describe(path)
  if description.kind == "comparison" then
    local asked = Folder.options_to_resume(path, description, changes)
    return require("halfmoon.commands.compare")(options.merge(asked, { out = path, overwrite = true }))
  end
  local run = reopen(path, changes)
  run.live = repl.is_open
  return run:train():result()
end
