-- Downloading one file, whole or not at all. What has arrived is kept, and a later try goes on from there.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local Progress = require("halfmoon.train.progress")

local MOST_FRUITLESS_TRIES, MEGABYTE = 3, 1e6

---@class hm.Download
---@field url string
---@field token? string
---@field timeout number
---@field title string
---@field quiet? boolean
---@field partial string where the bytes gather; its name must change with the contents
---@field size? number
---@field sha256? string

---@param job hm.Download
---@return hm.Response response
---@return number size of what has arrived by now
local function try(job)
  local body, problem = io.open(job.partial, "ab")
  if not body then
    errors.raise("%s", problem)
  end
  ---@cast body file*
  local before = body:seek("end")
  local last = (job.size or 0) / MEGABYTE
  local progress = Progress.new(job.title .. ", MB", before / MEGABYTE, last, job.quiet or last < 1)
  local function watch()
    local arrived = body:seek("end")
    if arrived > before then
      progress:update(math.min(arrived / MEGABYTE, last))
    end
  end
  local function finish()
    progress:clear()
    body:close()
  end
  return errors.finally(finish, nil, function()
    local request = { url = job.url, token = job.token, timeout = job.timeout, body = body, watch = watch }
    local response = before > 0 and before == job.size and {} or require("halfmoon.engine.curl")(request)
    local written, reason = body:flush()
    if not written then
      errors.raise("%s: %s", job.partial, reason)
    end
    return response, body:seek("end")
  end)
end

---@param job hm.Download
---@param path string
return function(job, path)
  local fruitless, furthest = 0, 0
  local response, size
  repeat
    response, size = try(job)
    fruitless, furthest = fruitless + (size > furthest and 0 or 1), math.max(size, furthest)
    if response.cannot_resume or size > (job.size or size) then
      files.remove(job.partial)
    end
  until not response.problem or fruitless == MOST_FRUITLESS_TRIES
  if response.problem then
    errors.raise(
      "%s: the download failed: %s. The same command goes on from there",
      job.title,
      response.problem
    )
  elseif size ~= (job.size or size) or job.sha256 and files.digest_file(job.partial) ~= job.sha256 then
    files.remove(job.partial)
    errors.raise("%s: what was downloaded does not have the published size and checksum", job.title)
  end
  local moved, problem = os.rename(job.partial, path)
  if not moved then
    errors.raise("%s", problem)
  end
end
