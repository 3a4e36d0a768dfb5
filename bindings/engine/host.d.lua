---@meta halfmoon.host
-- The types of what bindings/program gives Lua.

---@class hm.Host
---@field engine string the shared library's path
---@field library string the Lua package's folder, ending in "/"
---@field interrupt_flag lightuserdata
---@field is_terminal fun(descriptor: integer): boolean
---@field inspect fun(path: string): "file"|"folder"|nil, string
---@field list_folder fun(path: string): string[]
---@field read_line fun(prompt: string, complete: fun(word: string): string[]): string|false|nil
---@field history fun(path: string)
local host

return host
