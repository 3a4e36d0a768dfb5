-- Users' text, made safe to show, and numbers as short text.
local text = {}
local CHARACTER = "[^\128-\191][\128-\191]*"

---One line, without the control characters that a terminal would obey or XML refuse.
---@param value any
---@return string
function text.clean(value)
  return (
    tostring(value):gsub("[%z\1-\31\127]", " "):gsub("\194[\128-\159]", " "):gsub("\239\191[\190\191]", " ")
  )
end

---@param line string UTF-8
---@return integer[]
function text.code_points(line)
  local codes = {}
  for character in line:gmatch(CHARACTER) do
    local code = #character == 1 and character:byte() or character:byte() % 2 ^ (7 - #character)
    for i = 2, math.min(#character, 4) do
      code = code * 64 + character:byte(i) % 64
    end
    codes[#codes + 1] = code
  end
  return codes
end

---@param line string
---@return integer characters
function text.length(line)
  return select(2, line:gsub(CHARACTER, ""))
end

---The cleaned text, cut to `room` with an ellipsis.
---@param value any
---@param room number
---@param measure? fun(line: string): number characters by default
---@return string
function text.shorten(value, room, measure)
  local line, kept = text.clean(value), ""
  measure = measure or text.length
  if measure(line) <= room then
    return line
  end
  for character in line:gmatch(CHARACTER) do
    if measure(kept .. character .. "…") > room then
      break
    end
    kept = kept .. character
  end
  return kept .. "…"
end

---A name, for use in a sentence.
---@param name string
---@return string
function text.quote(name)
  return "'" .. text.shorten(name, 40) .. "'"
end

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

---For the content or an attribute of an HTML or SVG element.
---@param value any
---@return string
function text.escape(value)
  return (text.clean(value):gsub('[&<>"]', ENTITIES))
end

local BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---A data: address that holds a whole PNG file.
---@param png string
---@return string
function text.png_address(png)
  return "data:image/png;base64,"
    .. png:gsub("..?.?", function(group)
      local a, b, c = group:byte(1, 3)
      local bits, digits = (a * 256 + (b or 0)) * 256 + (c or 0), ""
      for i = 0, 3 do
        local at = math.floor(bits / 64 ^ (3 - i)) % 64 + 1
        digits = digits .. (i <= #group and BASE64:sub(at, at) or "=")
      end
      return digits
    end)
end

---@param value any
---@return boolean
function text.is_finite(value)
  return type(value) == "number" and math.abs(value) < math.huge
end

---"1 seed", "3 seeds".
---@param count integer
---@param noun string
---@return string
function text.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

return text
