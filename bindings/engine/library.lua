-- The C engine, declared from its public header.
local ffi = require("ffi")
local host = require("halfmoon.host")

local declarations = assert(io.open(host.library .. "halfmoon.ffi"))
ffi.cdef(declarations:read("*a"))
declarations:close()

---@type table<string, any>
local C = ffi.load(host.engine)
return C
