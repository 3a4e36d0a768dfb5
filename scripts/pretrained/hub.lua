-- Models of the Hugging Face hub, in the cache that its own clients keep:
--   models--OWNER--NAME/refs/REVISION             a commit
--                       snapshots/COMMIT/FILE
--                       .no_exist/COMMIT/FILE     empty, for a file that the commit lacks
-- A revision stays at the commit that is cached for it, so a command keeps its weights.
local download = require("halfmoon.util.download")
local environment = require("halfmoon.pretrained.environment")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")

local hub = {}
local COMMIT, SHA256 = "^" .. ("%x"):rep(40) .. "$", "^" .. ("%x"):rep(64) .. "$"
local MOST_REDIRECTS, POLL_SECONDS = 10, 0.1

---@class hm.Repository
---@field name string as it was given
---@field id string OWNER/NAME
---@field revision string
---@field root string its folder in the cache
---@field settings table the environment's
---@field quiet? boolean
---@field commit? string
---@field absent table<string, boolean>

---@param repository hm.Repository
---@param url string
---@return boolean
local function is_own(repository, url)
  return url:match("^[^/]*//[^/]*") == repository.settings.endpoint:match("^[^/]*//[^/]*")
end

---Asks about a file, following redirects within the endpoint, as for a model that was renamed.
---@param repository hm.Repository
---@param file string
---@return hm.Response response
---@return string url of the contents
local function ask(repository, file)
  local settings, token = repository.settings, environment.token()
  local url = ("%s/%s/resolve/%s/%s"):format(
    settings.endpoint,
    repository.id,
    repository.commit or repository.revision,
    file
  )
  for _ = 1, MOST_REDIRECTS do
    local response =
      require("halfmoon.engine.curl")({ url = url, token = token, timeout = settings.header_timeout })
    if response.problem then
      errors.raise("%s: %s could not be reached: %s", repository.name, settings.endpoint, response.problem)
    end
    url = response.location or url
    if not (response.location and is_own(repository, url)) then
      return response, url
    end
  end
  ---@diagnostic disable-next-line: missing-return
  errors.raise("%s: %s redirects without end", repository.name, settings.endpoint)
end

---@param path string
---@return string path
local function with_folder(path)
  files.make_folder(path:match("^(.*)/"))
  return path
end

---@param repository hm.Repository
---@param file string
---@param part? string
---@return string?
local function cached(repository, file, part)
  local path = ("%s/%s/%s/%s"):format(repository.root, part or "snapshots", repository.commit, file)
  return repository.commit and host.inspect(path) == "file" and path or nil
end

---Calls `body` while no other process downloads from the repository.
---@param repository hm.Repository
---@param body function
local function alone(repository, body)
  files.make_folder(repository.root .. "/blobs")
  local lock = host.lock(repository.root)
  while not lock do
    host.sleep(POLL_SECONDS)
    errors.poll_interrupt()
    lock = host.lock(repository.root)
  end
  errors.finally(host.unlock, lock, body)
end

---@param repository hm.Repository
---@param file string
local function fetch(repository, file)
  local name, root, settings = repository.name, repository.root, repository.settings
  local response, url = ask(repository, file)
  local status, headers = response.status, response.headers
  if status == 404 and repository.commit then
    repository.absent[file] = true
    if headers["x-error-code"] == "EntryNotFound" then
      files.write(with_folder(("%s/.no_exist/%s/%s"):format(root, repository.commit, file)), "")
    end
    return
  elseif status >= 400 then
    local advice = status <= 404 and "; check the name, and set HF_TOKEN if the model is private or gated"
      or ""
    errors.raise("%s: %s answered %d for %s%s", name, settings.endpoint, status, file, advice)
  end
  local commit = repository.commit or (headers["x-repo-commit"] or ""):match(COMMIT)
  if not commit then
    errors.raise("%s: %s names no commit, so it does not seem to be a model hub", name, settings.endpoint)
  end
  local tag = (headers["x-linked-etag"] or headers.etag or ""):match('^W?/?"?(.-)"?$')
  repository.commit = commit
  alone(repository, function()
    if not cached(repository, file) then
      download({
        url = url,
        token = is_own(repository, url) and environment.token() or nil,
        timeout = settings.timeout,
        title = name .. " " .. file,
        quiet = repository.quiet or settings.quiet,
        partial = ("%s/blobs/%s.incomplete"):format(root, files.digest(commit .. file)),
        size = tonumber(
          headers["x-linked-size"] or not response.location and headers["content-length"] or nil
        ),
        sha256 = tag:match(SHA256),
      }, with_folder(("%s/snapshots/%s/%s"):format(root, commit, file)))
    end
    if commit ~= repository.revision then
      files.write(with_folder(root .. "/refs/" .. repository.revision), commit)
    end
  end)
end

---A function that gives the path of one of the model's files, downloading it if need be.
---@param name string "hf:OWNER/NAME", or "hf:OWNER/NAME@REVISION"
---@param quiet? boolean
---@return fun(file: string): string?
function hub.finder(name, quiet)
  local id, revision = (name:find("@") and name or name .. "@main"):match(
    "^hf:([%w_][%w_.-]*/[%w_][%w_.-]*)@([%w_][%w_.-]*)$"
  )
  if not id then
    errors.wrong_call("a published model is named hf:OWNER/NAME or hf:OWNER/NAME@REVISION, got '%s'", name)
  end
  local settings = environment.read()
  local root = settings.cache .. "/models--" .. id:gsub("/", "--")
  local reference = root .. "/refs/" .. revision
  ---@type hm.Repository
  local repository = {
    name = name,
    id = id,
    revision = revision,
    root = root,
    settings = settings,
    quiet = quiet,
    absent = {},
  }
  repository.commit = revision:match(COMMIT)
    or host.inspect(reference) and files.read(reference):match(COMMIT)
    or nil
  return function(file)
    if not (cached(repository, file) or repository.absent[file] or cached(repository, file, ".no_exist")) then
      if settings.offline then
        errors.raise("%s: %s is not in %s, and HF_HUB_OFFLINE forbids a download", name, file, settings.cache)
      end
      fetch(repository, file)
    end
    return cached(repository, file)
  end
end

return hub
