-- Finding a named set's files under the data folder.
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")

---Every file under `folder` by its lower-case name without ".gz". The shallowest of a name wins.
---@param folder string
---@return table<string, string>
local function index_files(folder)
  local files, queue, visited, at = {}, { folder }, {}, 1
  while queue[at] do
    for _, entry in ipairs(host.list_folder(queue[at])) do
      local path = queue[at]:gsub("/$", "") .. "/" .. entry
      local kind, real = host.inspect(path)
      if kind == "folder" and not visited[real] then
        visited[real], queue[#queue + 1] = true, path
      elseif kind == "file" then
        local name = entry:lower():gsub("%.gz$", "")
        files[name] = files[name] or path
      end
    end
    at = at + 1
  end
  return files
end

---@param choice hm.DataChoice
---@return string[]
return function(choice)
  local descriptor, paths = choice.descriptor, {}
  if descriptor.bundled then
    return { host.library .. "datasets/" .. descriptor.bundled }
  elseif choice.folder and host.inspect(choice.folder) ~= "folder" then
    errors.raise("%s: the data folder does not exist", choice.folder)
  end
  local files = choice.folder and index_files(choice.folder) or {}
  for i, alternatives in ipairs(descriptor.files) do
    for _, name in ipairs(alternatives) do
      paths[i] = paths[i] or files[name:lower()]
    end
    if not paths[i] then
      errors.raise(
        "%s: %s %s; get it from %s",
        choice.name,
        alternatives[1],
        choice.folder and "is not under " .. choice.folder
          or "must be in a folder named by --data or HALFMOON_DATA",
        descriptor.source
      )
    end
  end
  return paths
end
