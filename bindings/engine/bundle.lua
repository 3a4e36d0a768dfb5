-- The files under a folder, or in an archive.
local bundle = {}

---Nil if the path is neither.
---@param path string
---@return string[]?
function bundle.names(path) -- luacheck: ignore
  return nil
end

return bundle
