-- The code behind a result: the user's Lua files that a run loads, and the build itself.
local files = require("halfmoon.engine.files")
local errors = require("halfmoon.engine.errors")
local host = require("halfmoon.host")
local names = require("halfmoon.engine.names")

---The text of each file when it was loaded, by its real path.
---@alias hm.Sources table<string, string>

local sources = {}
---@type hm.Sources[]
local watching = {}
---@type table<string, hm.Sources> a module is loaded once, but every run that requires it needs it
local of_module = {}

---@param found hm.Sources
local function report(found)
  for _, collected in ipairs(watching) do
    for path, text in pairs(found) do
      collected[path] = collected[path] or text --[[@as string]]
    end
  end
end

---Counts a file among those of the runs in progress.
---@param path any
function sources.note(path)
  if #watching > 0 and type(path) == "string" and path:sub(1, #host.library) ~= host.library then
    local kind, real = host.inspect(path)
    report(kind == "file" and { [real] = files.read(path) } or {})
  end
end

local function stop_watching(depth)
  watching[depth] = nil
end

---Calls `body(...)`, and adds the files that it loads to `collected`.
---@param collected hm.Sources
---@param body function
---@param ... any
---@return any ...
function sources.watch(collected, body, ...)
  watching[#watching + 1] = collected
  return errors.finally(stop_watching, #watching, body, ...)
end

---Makes `require`, `loadfile` and `dofile` report what they load.
function sources.install()
  local load_module = require
  for name, load_file in pairs({ loadfile = loadfile, dofile = dofile }) do
    _G[name] = function(path, ...)
      sources.note(path)
      return load_file(path, ...)
    end
  end
  ---@diagnostic disable-next-line: duplicate-set-field
  _G.require = function(name)
    if type(name) == "string" and not package.loaded[name] and not (name .. "."):find("^halfmoon%.") then
      of_module[name] = {}
      sources.watch(of_module[name], function()
        sources.note(package.searchpath(name, package.path))
        load_module(name)
      end)
    end
    report(of_module[name] or {})
    return load_module(name)
  end
end

---Lets `require` find modules in a folder.
---@param folder string
function sources.search(folder)
  local entry = ";" .. folder .. "/?.lua"
  if not package.path:find(entry, 1, true) then
    package.path = package.path .. entry
  end
end

---@param collected hm.Sources
---@return table<string, string> digests by path
function sources.digests(collected)
  local digests = {}
  for path, text in pairs(collected) do
    digests[path] = files.digest(text)
  end
  return digests
end

---A file that no longer has its digest, if there is one.
---@param digests table<string, string>
---@return string? path
function sources.changed(digests)
  for _, path in ipairs(names.sorted(digests)) do
    if host.inspect(path) ~= "file" or files.digest(files.read(path)) ~= digests[path] then
      return path
    end
  end
end

---Makes `require` read again each module that has been edited.
function sources.forget_edited()
  for name, collected in pairs(of_module) do
    if sources.changed(sources.digests(collected)) then
      of_module[name], package.loaded[name] = nil, nil
    end
  end
end

---@param folder string ending in "/"
---@param digests string[]
local function digest_package(folder, digests)
  for _, name in ipairs(host.list_folder(folder)) do
    if name:find("%.lua$") then
      digests[#digests + 1] = files.digest(files.read(folder .. name))
    elseif name ~= "docs" and host.inspect(folder .. name) == "folder" then
      digest_package(folder .. name .. "/", digests)
    end
  end
end

---A digest of the engine and of halfmoon's own Lua.
---@return string
function sources.build()
  local digests = { files.digest(files.read(host.engine)) }
  digest_package(host.library, digests)
  return files.digest(table.concat(digests))
end

return sources
