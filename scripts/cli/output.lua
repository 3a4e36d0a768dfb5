-- Keeping stdout for the result.
local output = {}

---Sends whatever a user's code prints to stderr.
function output.divert()
  io.output(io.stderr)
  _G.print = function(...)
    for i = 1, select("#", ...) do
      io.stderr:write(i > 1 and "\t" or "", tostring((select(i, ...))))
    end
    io.stderr:write("\n")
  end
end

return output
