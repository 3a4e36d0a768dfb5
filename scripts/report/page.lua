-- An HTML page under construction. Every method takes plain text, and escapes it.
local errors = require("halfmoon.engine.errors")
local figure = require("halfmoon.report.figure")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")
local svg = require("halfmoon.report.svg")
local text = require("halfmoon.report.text")

---@class hm.Page
---@field pictures table<string, hm.Picture> by the stem of their files' names
---@field private title string
---@field private parts string[]
---@field prefix string of the stems of the figures to come
---@field private is_folded? boolean
local Page = {}
Page.__index = Page

local LONGEST_STEM = 60

local FRAME = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>%s</title>
<style>
%s</style>
</head>
<body>
%s
</body>
</html>
]]

---@return string
local function tag(name, content, class)
  return ("<%s%s>%s</%s>"):format(name, class and (' class="%s"'):format(class) or "", content, name)
end

---@param title string
---@return hm.Page
function Page.new(title)
  return setmetatable(
    { title = title, parts = { tag("h1", text.escape(title)) }, pictures = {}, prefix = "" },
    Page
  )
end

---@private
---@param markup string
function Page:add(markup)
  self.parts[#self.parts + 1] = markup
end

---@param words string
function Page:heading(words)
  self:add(tag(self.is_folded and "h3" or "h2", text.escape(words)))
end

---@param words string
---@param class? "note"|"finding"|"sound"
function Page:paragraph(words, class)
  self:add(tag("p", text.escape(words), class))
end

---Large figures, each with a label.
---@param facts string[][]
function Page:facts(facts)
  local items = {}
  for i, fact in ipairs(facts) do
    items[i] = tag("div", tag("dt", text.escape(fact[1])) .. tag("dd", text.escape(fact[2])))
  end
  self:add(tag("dl", table.concat(items), "facts"))
end

---@param options table<string, any>
function Page:options(options)
  local items = {}
  for i, key in ipairs(names.sorted(options)) do
    items[i] = tag("div", tag("dt", text.escape(key)) .. tag("dd", text.escape(options[key])))
  end
  self:add(tag("dl", table.concat(items, "\n"), "options"))
end

---@param rows { [integer]: string, detail: string? }[] the first holds the headings; a detail goes below
---@param classes string[] of each column: "number", "name" or "plain"
function Page:table(rows, classes)
  local lines = {}
  for i, row in ipairs(rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      cells[column] = tag(i == 1 and "th" or "td", text.escape(cell), classes[column])
    end
    local detail = row.detail and ('<td colspan="%d">%s</td>'):format(#row, text.escape(row.detail))
    lines[i] = tag(
      i == 1 and "thead" or "tbody",
      tag("tr", table.concat(cells)) .. (detail and tag("tr", detail, "detail") or "")
    )
  end
  self:add(tag("div", tag("table", table.concat(lines, "\n")), "scroll"))
end

---@param items { png: string, title: string, [integer]: string }[] lines of small print follow the title
function Page:thumbnails(items)
  local cards = {}
  for i, item in ipairs(items) do
    local caption = { tag("b", text.escape(item.title)) }
    for _, line in ipairs(item) do
      caption[#caption + 1] = text.escape(line)
    end
    local image = ('<img alt="%s" src="%s">'):format(text.escape(item.title), text.png_address(item.png))
    cards[i] = tag("figure", image .. tag("figcaption", table.concat(caption, "<br>")))
  end
  self:add(tag("div", table.concat(cards, "\n"), "thumbnails"))
end

---@private
---@param name string
---@return string
function Page:free_stem(name)
  local base = (self.prefix .. name):lower():gsub("[^a-z0-9]+", "-"):sub(1, LONGEST_STEM):gsub("%-$", "")
  local stem, copies = base, 1
  while self.pictures[stem] do
    copies = copies + 1
    stem = base .. "-" .. copies
  end
  return stem
end

---Leaves out the charts without series, and the heading too if nothing is left.
---@param section { heading: string?, charts: hm.Chart[], note: string? }
function Page:figures(section)
  local items = {}
  for _, chart in ipairs(section.charts) do
    if not chart.series or #chart.series > 0 then
      errors.poll_interrupt()
      local picture = figure.draw(chart)
      self.pictures[self:free_stem(chart.name)] = picture
      items[#items + 1] =
        tag("figure", svg(picture) .. (chart.caption and tag("figcaption", text.escape(chart.caption)) or ""))
    end
  end
  if section.heading and (#items > 0 or section.note) then
    self:heading(section.heading)
  end
  self:add(#items > 0 and tag("div", table.concat(items, "\n"), "figures") or "")
  self:add(section.note and tag("p", text.escape(section.note), "note") or "")
end

---A part that opens on a click.
---@param summary string
---@param prefix string for the names of its figures' files
---@param fill fun()
function Page:fold(summary, prefix, fill)
  self:add("<details>" .. tag("summary", text.escape(summary)))
  self.prefix, self.is_folded = prefix, true
  fill()
  self.prefix, self.is_folded = "", false
  self:add("</details>")
end

---@return string
function Page:html()
  return FRAME:format(
    text.escape(self.title),
    files.read(host.library .. "report/page.css"),
    table.concat(self.parts, "\n")
  )
end

return Page
