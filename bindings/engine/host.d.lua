---@meta halfmoon.host
-- The types of what bindings/program gives Lua.

---@class hm.Host
---@field engine string the shared library's path
---@field library string the Lua package's folder, ending in "/"
---@field interrupt_flag lightuserdata
---@field is_terminal fun(descriptor: integer): boolean
---@field inspect fun(path: string): "file"|"folder"|nil, string
---@field list_folder fun(path: string): string[]
---@field make_folder fun(path: string): boolean, string?
---@field lock fun(folder: string): integer|false
---@field unlock fun(lock: integer)
---@field spawn fun(...: string): integer|false, string?
---@field reap fun(process: integer, stop?: boolean): boolean
---@field end_with_parent fun()
---@field sleep fun(seconds: number)
---@field hold_interrupts fun(on: boolean): boolean
---@field read_line fun(prompt: string, complete: fun(word: string): string[]): string|false|nil
---@field history fun(path: string)
local host

return host
