-- Colours that stay apart under colour blindness. Where they run out, dashes and shapes go on.
local palette = {
  INK = "#222222",
  FAINT = "#666666",
  GRID = "#e4e4e4",
  PAPER = "#ffffff",
  MARKS = { "#666666", "#222222", "#009e73", "#cc79a7" },
  TIMES = { "#e69f00", "#56b4e9", "#0072b2", "#1a1a40" }, -- from early to late
  DASHES = { { 6, 3 }, { 2, 2 }, { 8, 3, 2, 3 }, { 12, 3 } },
}

-- Okabe and Ito's seven, without the yellow that white paper hides, then three of Paul Tol's.
local SERIES = {
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#222222",
  "#999933",
  "#882255",
  "#332288",
}
local DISTINCT = 7

---@param index integer
---@return string colour
---@return integer round above 0 where colour alone does not set the series apart
function palette.colour(index)
  return SERIES[(index - 1) % #SERIES + 1], math.floor((index - 1) / DISTINCT)
end

---From near white at 0 to dark blue at 1.
---@param share number
---@return string
function palette.shade(share)
  local function channel(light, dark)
    return math.floor(light + (dark - light) * share + 0.5)
  end
  return ("#%02x%02x%02x"):format(channel(240, 8), channel(246, 64), channel(252, 129))
end

return palette
