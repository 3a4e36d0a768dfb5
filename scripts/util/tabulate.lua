-- A table of text cells, laid out for a terminal, Markdown, LaTeX or a spreadsheet. Text stays text.

---@class hm.Table
---@field title? string
---@field rows string[][] the first is the header; a column that is empty below it is left out
---@field left integer how many columns hold words; the rest hold figures
---@field notes? string[]

local tabulate = {}

---@param text string
---@return integer
local function width_of(text)
  return select(2, text:gsub("[^\128-\191]", ""))
end

---The cells, escaped and padded to their columns' widths.
---@param source hm.Table
---@param escape fun(text: string): string
---@return string[][] rows
---@return string alignment an "l" or "r" for each column
local function aligned(source, escape)
  local rows, alignment = {}, ""
  for column = 1, #source.rows[1] do
    local width, used, is_left = 0, false, column <= source.left
    for i, row in ipairs(source.rows) do
      width, used = math.max(width, width_of(escape(row[column]))), used or i > 1 and row[column] ~= ""
    end
    for i, row in ipairs(used and source.rows or {}) do
      local cell = escape(row[column])
      local padding = (" "):rep(width - width_of(cell))
      rows[i] = rows[i] or {}
      table.insert(rows[i], is_left and cell .. padding or padding .. cell)
    end
    alignment = alignment .. (not used and "" or is_left and "l" or "r")
  end
  return rows, alignment
end

local function printable(text)
  return (text:gsub("%c", " "))
end

---@param source hm.Table
---@return string
function tabulate.text(source)
  local lines = { source.title and printable(source.title) }
  for _, row in ipairs((aligned(source, printable))) do
    lines[#lines + 1] = table.concat(row, "  "):gsub(" +$", "")
  end
  for _, note in ipairs(source.notes or {}) do
    lines[#lines + 1] = printable(note)
  end
  return table.concat(lines, "\n")
end

local function for_markdown(text)
  return (printable(text):gsub("[\\`*_|<>%[%]&$~]", "\\%0"))
end

---@param source hm.Table
---@return string
function tabulate.markdown(source)
  local rows, alignment = aligned(source, for_markdown)
  local lines = { "**" .. for_markdown(source.title or "") .. "**", "" }
  for i, row in ipairs(rows) do
    lines[#lines + 1] = "| " .. table.concat(row, " | ") .. " |"
    lines[#lines + 1] = i == 1 and "|" .. alignment:gsub(".", { l = "---|", r = "--:|" }) or nil
  end
  for _, note in ipairs(source.notes or {}) do
    lines[#lines + 1] = "\n" .. for_markdown(note)
  end
  return table.concat(lines, "\n")
end

local LATEX = {
  ["\\"] = "\\textbackslash{}",
  ["~"] = "\\textasciitilde{}",
  ["^"] = "\\textasciicircum{}",
  ["<"] = "\\textless{}",
  [">"] = "\\textgreater{}",
  ["|"] = "\\textbar{}",
  ["["] = "{[}", -- after \\ it would start an argument, as would *
  ["*"] = "{*}",
}

local function for_latex(text)
  local escaped = printable(text):gsub("[\\~^<>|%[*#$%%&_{}]", function(character)
    return LATEX[character] or ("\\" .. character)
  end)
  return (escaped:gsub("±", "$\\pm$"):gsub("%f[%S]%-(%d)", "$-$%1"))
end

---Needs the package booktabs.
---@param source hm.Table
---@return string
function tabulate.latex(source)
  local rows, alignment = aligned(source, for_latex)
  local caption = for_latex(table.concat({ (source.title or "") .. ".", unpack(source.notes or {}) }, " "))
  local lines = { "\\begin{table}", "\\centering", "\\caption{" .. caption .. "}" }
  lines[#lines + 1] = "\\begin{tabular}{" .. alignment .. "}\n\\toprule"
  for i, row in ipairs(rows) do
    lines[#lines + 1] = table.concat(row, " & ") .. " \\\\" .. (i == 1 and "\n\\midrule" or "")
  end
  return table.concat(lines, "\n") .. "\n\\bottomrule\n\\end{tabular}\n\\end{table}"
end

---Text that a spreadsheet would take for a formula gets an apostrophe in front.
---@param source hm.Table
---@return string
function tabulate.csv(source)
  local lines = {}
  for i, row in ipairs(source.rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      cell = column <= source.left and cell:gsub("^%s*[=+@-]", "'%0") or cell
      cells[column] = cell:find('[,;"%c]') and '"' .. cell:gsub('"', '""') .. '"' or cell
    end
    lines[i] = table.concat(cells, ",")
  end
  return table.concat(lines, "\n")
end

return tabulate
