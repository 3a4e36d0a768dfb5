-- The progress bar, on stderr. Without a terminal it is a plain line every ten seconds.
local C = require("halfmoon.engine.library")
local host = require("halfmoon.host")

local WIDTH = 20

---@class hm.Progress
---@field private title string
---@field private first integer
---@field private last integer
---@field private terminal boolean
---@field private started number
---@field private due number
---@field private drawn? boolean
local Progress = {}
Progress.__index = Progress

---@param title string
---@param first integer steps already done
---@param last integer
---@param quiet boolean
---@return hm.Progress
function Progress.new(title, first, last, quiet)
  local now, terminal = C.hm_seconds(), host.is_terminal(2)
  local due = quiet and math.huge or now + (terminal and 0.1 or 10)
  return setmetatable(
    { title = title, first = first, last = last, terminal = terminal, started = now, due = due },
    Progress
  )
end

---@param step integer
---@param validation? number the best so far
function Progress:update(step, validation)
  local now = C.hm_seconds()
  if now < self.due then
    return
  end
  self.due, self.drawn = now + (self.terminal and 0.1 or 10), self.terminal
  local filled = math.floor(WIDTH * step / self.last)
  local line = ("%s [%s%s] %d/%d, %.0f s left%s"):format(
    self.title,
    ("#"):rep(filled),
    ("."):rep(WIDTH - filled),
    step,
    self.last,
    (now - self.started) * (self.last - step) / (step - self.first),
    validation and (", best %.1f"):format(validation) or ""
  )
  -- Wrapping is turned off, so that a narrow terminal cuts the line.
  io.stderr:write(self.terminal and "\r\27[?7l" .. line .. "\27[K\27[?7h" or line .. "\n")
end

function Progress:clear()
  if self.drawn then
    io.stderr:write("\r\27[K")
  end
end

return Progress
