-- hm.list: the bundled data sets, models, methods or rules.
local definition = require("halfmoon.train.definition")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")

local KINDS = { datasets = "dataset", models = "model", methods = "method", rules = "rule" }

---@param given string|{ [1]: string?, kind: string? }
---@return { names: string[], details: table<string, { about: string, options: table? }> }
return function(given)
  local kind = names.pick("list", KINDS, (options.subject(given, "kind")))
  local listing = { names = definition.list(kind), details = {} }
  for _, name in ipairs(listing.names) do
    local found = definition.find(kind, name)
    listing.details[name] = { about = found.about, options = found.options and options.merge(found.options) }
  end
  return listing
end
