-- The REPL in a real terminal: a tmux server of its own, with its own home folder.
local ffi = require("ffi")
local support = require("tests.support")

ffi.cdef("int usleep(unsigned int microseconds);")
local POLL_MICROSECONDS, MOST_POLLS = 20000, 1500

local Terminal = {}
Terminal.__index = Terminal

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

function Terminal:tmux(...)
  local words = { "env -u TMUX tmux -u -f /dev/null -S", quote(self.socket) }
  for _, word in ipairs({ ... }) do
    words[#words + 1] = quote(word)
  end
  local pipe = assert(io.popen(table.concat(words, " ") .. " 2>&1"))
  local output = pipe:read("*a")
  pipe:close()
  return output
end

-- When the program ends, the screen says "exit N".
function Terminal.open(home)
  local folder = support.temporary_folder()
  local self = setmetatable({ socket = folder .. "/socket", home = home or folder }, Terminal)
  local script = 'trap : INT; HOME="$1" LC_ALL=C.UTF-8 "$0"; echo "exit $?"; read -r line'
  self:tmux("new-session", "-d", "-x100", "-y100", "sh", "-c", script, support.PROGRAM, self.home)
  self:expect("hm>$")
  return self
end

function Terminal:close()
  self:tmux("kill-server")
end

-- Waits until the screen, less its trailing blanks, matches the pattern.
function Terminal:expect(pattern)
  local screen
  for _ = 1, MOST_POLLS do
    screen = self:tmux("capture-pane", "-p"):gsub("%s+$", "")
    if screen:find(pattern) then
      return
    end
    ffi.C.usleep(POLL_MICROSECONDS)
  end
  error(("the screen never matched %q:\n%s"):format(pattern, screen), 2)
end

function Terminal:press(...)
  self:tmux("send-keys", ...)
end

function Terminal:type(text)
  self:tmux("send-keys", "-l", text)
end

-- Types a line, and waits for the screen to match.
function Terminal:enter(line, pattern)
  self:type(line .. "\r")
  self:expect(pattern)
end

return Terminal
