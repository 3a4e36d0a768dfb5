-- hm.report: the page and the figures of a run's or a comparison's folder.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local folders = require("halfmoon.train.folder")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local Picture = require("halfmoon.report.picture")
local settings = require("halfmoon.engine.settings")

local KEYS = {
  folder = true,
  figures = true,
  data = true,
  threads = true,
  device = true,
  precision = true,
  quiet = true,
}

---@param given any
---@return table
local function read_options(given)
  given = type(given) == "table" and options.merge(given) or { given }
  given.folder, given[1] = given.folder or given[1], nil
  for _, key in ipairs(names.sorted(given)) do
    names.pick("option", KEYS, key)
  end
  if type(given.folder) ~= "string" then
    errors.wrong_call("a report needs the folder that a run or a comparison wrote with --out")
  end
  local formats = {}
  for _, format in ipairs(options.list(given.figures or "png")) do
    formats[format] = names.pick("figure format", Picture.FORMATS, format)
  end
  given.folder, given.figures = given.folder:gsub("(.)/+$", "%1"), names.sorted(formats)
  return given
end

---@param given string|table
---@return { page: string, figures: string[], findings: string[] }
return function(given)
  local chosen = read_options(given)
  local folder, described = chosen.folder, folders.describe(chosen.folder)
  local build =
    require(described.kind == "run" and "halfmoon.report.run_page" or "halfmoon.report.comparison_page").build
  local page, findings = settings.with({ threads = chosen.threads }, build, folder, described, chosen)
  page:paragraph(("Made by halfmoon %s."):format(require("halfmoon").version), "note")

  local paths = {}
  for _, stem in ipairs(names.sorted(page.pictures)) do
    for _, format in ipairs(chosen.figures) do
      errors.poll_interrupt()
      files.make_folder(folder .. "/figures")
      paths[#paths + 1] = ("%s/figures/%s.%s"):format(folder, stem, format)
      page.pictures[stem]:save(paths[#paths])
    end
  end
  files.write(folder .. "/report.html", page:html())
  return { page = folder .. "/report.html", figures = paths, findings = findings }
end
