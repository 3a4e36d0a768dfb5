-- Finding a named set's files under the data folder.
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")

---@param name string
---@return string
local function key(name)
  return (name:lower():gsub("%.gz$", ""))
end

---Every file and folder under `folder`, itself included, by its key. The shallowest of a name wins.
---@param folder string
---@return table<string, string>
local function index_files(folder)
  local files, queue, visited, at = {}, { folder }, {}, 1
  while queue[at] do
    for _, entry in ipairs(host.list_folder(queue[at])) do
      local path = queue[at]:gsub("/$", "") .. "/" .. entry
      local name = key(entry)
      if not (name:find("%.jpe?g$") or name:find("%.png$")) then -- there may be millions
        local kind, real = host.inspect(path)
        if kind == "folder" and not visited[real] then
          visited[real], queue[#queue + 1] = true, path
        end
        files[name] = files[name] or kind and path
      end
    end
    at = at + 1
  end
  local own = key(select(2, host.inspect(folder)):match("[^/]*$"))
  files[own] = files[own] or folder
  return files
end

---@param choice hm.DataChoice
---@return string[]
return function(choice)
  local descriptor, paths = choice.descriptor, {}
  if descriptor.bundled then
    return { host.library .. "datasets/" .. descriptor.bundled }
  elseif type(descriptor.files) ~= "table" or #descriptor.files == 0 then
    errors.raise("data set '%s' needs a list of `files`, or a function `build`", choice.name)
  elseif choice.folder and host.inspect(choice.folder) ~= "folder" then
    errors.raise("%s: the data folder does not exist", choice.folder)
  end
  local files
  for i, alternatives in ipairs(descriptor.files) do
    alternatives = type(alternatives) == "table" and alternatives or { alternatives }
    for _, name in ipairs(alternatives) do
      local beside = name:find("^/") and name or (choice.home and choice.home .. "/" .. name)
      paths[i] = paths[i] or beside and host.inspect(beside) and beside or nil
      files = files or not paths[i] and choice.folder and index_files(choice.folder)
      paths[i] = paths[i] or files and files[key(name)] or nil
    end
    if not paths[i] then
      errors.raise(
        "%s: %s %s%s%s",
        choice.name,
        alternatives[1],
        choice.folder and "is not under " .. choice.folder
          or "must be in a folder named by --data or HALFMOON_DATA",
        choice.home and ", or beside the Lua file" or "",
        descriptor.source and "; get it from " .. descriptor.source or ""
      )
    end
  end
  return paths
end
