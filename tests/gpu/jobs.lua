-- Commands in the background, each with a log and a time limit.
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local host = require("halfmoon.host")

local Jobs = {}
Jobs.__index = Jobs

local POLL_SECONDS, TIMED_OUT = 0.05, { [124] = true, [137] = true }

local function quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

-- No job runs on past `seconds` from now.
function Jobs.new(folder, seconds)
  return setmetatable({ folder = folder, deadline = hm.seconds() + seconds, count = 0 }, Jobs)
end

function Jobs:start(words, most_seconds)
  self.count = self.count + 1
  local job = { path = ("%s/job%d"):format(self.folder, self.count), started = hm.seconds() }
  local limit = math.max(1, math.floor(math.min(most_seconds or math.huge, self.deadline - job.started)))
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = quote(word)
  end
  local at = quote(job.path)
  local line = "(timeout -k 2 %d %s </dev/null >%s.log 2>&1; echo $? >%s.part; mv %s.part %s.status) &"
  files.write(job.path .. ".log", "")
  os.execute(line:format(limit, table.concat(quoted, " "), at, at, at, at))
  return job
end

-- Waits for the job's end, or until its output holds `sign`. Sets `output`, and at the end `verdict`.
function Jobs:wait(job, sign)
  while not job.verdict do
    local has_ended = host.inspect(job.path .. ".status")
    job.output = files.read(job.path .. ".log")
    if has_ended then
      local status = tonumber(files.read(job.path .. ".status"))
      job.verdict = status == 0 and "passed" or TIMED_OUT[status] and "TIMED OUT" or "FAILED"
    elseif sign and job.output:find(sign, 1, true) or hm.seconds() > self.deadline + 5 then
      job.verdict = not sign and "TIMED OUT" or nil
      break
    else
      host.sleep(POLL_SECONDS)
    end
  end
  return job
end

return Jobs
