-- gpu-check: everything that needs a GPU, in one command. What is not a timing runs side by side, while
-- PyTorch compiles; the timings then run one at a time. A failure stops nothing else.
local argparse = require("argparse")
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local host = require("halfmoon.host")
local Jobs = require("tests.gpu.jobs")
local json = require("halfmoon.engine.json")
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")
local sets = require("tests.gpu.sets")

local STEPS =
  { "conformance", "specs", "training", "memcheck", "racecheck", "knn", "views", "seeds", "bench", "race" }
local PROGRAM = select(2, host.inspect("/proc/self/exe"))
local SHOWN_LINES = 40

local parser = argparse("gpu-check", "Checks the CUDA backend, and writes one report.")
parser
  :argument("steps", "Any of " .. table.concat(STEPS, ", ") .. ". By default, all.")
  :args("*")
  :choices(STEPS)
parser:option("--device", "cpu checks the bundle itself.", "cuda")
parser:option("--report", "The file to write.", "gpu-check.txt")
parser:option("--only", "Op families, models and workloads to keep, with commas between.")
parser:option("--modes", "PyTorch's modes in the race.", "default,compiled-bf16")
parser:option("--precisions", "halfmoon's precisions in the race.", "auto,f32")
parser:option("--seconds", "The limit for the whole check.", "450"):convert(tonumber)
parser:option("--job-seconds", "The limit for each job but PyTorch's.", "120"):convert(tonumber)
parser:flag("--small", "Small sizes, for a slow device.")
parser:option("--from"):hidden(true)
local asked = parser:parse({ ... })

local wanted = options.keys(table.concat(asked.steps[1] and asked.steps or STEPS, " "))
local path = asked.report:find("^/") and asked.report or (asked.from or ".") .. "/" .. asked.report
local started, folder = hm.seconds(), os.tmpname()
os.remove(folder)
files.make_folder(folder)
local jobs, sections, failed = Jobs.new(folder, asked.seconds), {}, {}

local function kept(list)
  local only, left = asked.only and options.keys((asked.only:gsub(",", " "))), {}
  for _, name in ipairs(list) do
    name = name:gsub("%.lua$", "")
    left[#left + 1] = (not only or only[name]) and name or nil
  end
  return left
end

-- The report is whole at every moment, in case the check is cut short.
local function add(text, shown)
  sections[#sections + 1] = text
  files.write(path, table.concat(sections, "\n") .. "\n")
  print(shown or text)
  io.stdout:flush()
end

local function finish(job)
  local output = jobs:wait(job).output:gsub("\n[+*.-]+\n", "\n"):gsub("^[+*.-]+\n", ""):gsub("%s+$", "")
  local heading = ("== %s: %s, by %.0f s\n"):format(job.title, job.verdict, hm.seconds() - started)
  local beginning = output:match("^" .. ("[^\n]*\n"):rep(SHOWN_LINES))
  failed[#failed + 1] = job.verdict ~= "passed" and job.title or nil
  add(heading .. output, beginning and heading .. beginning .. "(the report has the rest)")
  return job
end

local function start(title, words)
  return options.merge(jobs:start(words, asked.job_seconds), { title = title })
end

local function probe(step, name)
  local size = asked.small and "small" or "full"
  return start(
    step .. " " .. (name or ""),
    { PROGRAM, "tests/gpu/probes.lua", step, asked.device, folder, size, name }
  )
end

local function conformance(family, ...)
  local words = { ... }
  local filter = ("--filter=^on %s, %s "):format(asked.device, family)
  for _, word in ipairs({ PROGRAM, "tests/run.lua", filter, "tests/engine/conformance_spec.lua" }) do
    words[#words + 1] = word
  end
  return words
end

local function start_checks()
  local running = {}
  local families = kept(host.list_folder("tests/engine/conformance/ops"))
  for _, family in ipairs(wanted.conformance and families or {}) do
    running[#running + 1] = start("conformance " .. family, conformance(family))
  end
  running[#running + 1] = wanted.specs and start("specs", { PROGRAM, "tests/run.lua", "tests/gpu" }) or nil
  for _, name in ipairs(wanted.training and kept(names.sorted(require("tests.gpu.trainings"))) or {}) do
    running[#running + 1] = probe("training", name)
  end
  for _, tool in ipairs({ "memcheck", "racecheck" }) do
    for _, family in ipairs(wanted[tool] and families or {}) do
      local sanitizer = {
        "compute-sanitizer",
        "--tool=" .. tool,
        "--error-exitcode=1",
        "--print-limit=10",
        "--report-api-errors=no",
      }
      running[#running + 1] = start(tool .. " " .. family, conformance(family, unpack(sanitizer)))
    end
  end
  return running
end

local workloads = kept({ "tabular", "graph", "wrn", "vit" })

-- Each compiles and warms up, and then waits for its turn.
local function start_peers()
  local peers = {}
  for _, workload in ipairs(wanted.race and workloads or {}) do
    for _, mode in ipairs(options.list(asked.modes)) do
      local turn = ("%s/turn%d"):format(folder, #peers + 1)
      local python = os.getenv("PYTHON") or "python3"
      local system = "LD_LIBRARY_PATH="
        .. (os.getenv("HALFMOON_SYSTEM_PATH") or os.getenv("LD_LIBRARY_PATH") or "")
      local words = { "env", system, python, "-B", "tests/gpu/peer.py", workload, mode, asked.device, turn }
      local about =
        { title = ("PyTorch %s %s"):format(workload, mode), workload = workload, mode = mode, turn = turn }
      peers[#peers + 1] = options.merge(jobs:start(words, asked.seconds * 0.8), about)
    end
  end
  return peers
end

local function median_ms(job)
  return job.verdict == "passed" and json.decode(job.output:match("({[^\n]*})%s*$")).median_ms or nil
end

local function race(peers)
  local ours, products = {}, {}
  for _, workload in ipairs((wanted.bench or wanted.race) and workloads or {}) do
    for i, precision in ipairs(options.list(asked.precisions)) do
      local words = {
        PROGRAM,
        "bench",
        workload,
        "--device",
        asked.device,
        "--precision",
        precision,
        "--seconds",
        1,
        "--json",
      }
      local ms = median_ms(finish(start(("bench %s %s"):format(workload, precision), words)))
      ours[workload] = i == 1 and ms or ours[workload]
    end
  end
  local lines = {}
  for _, peer in ipairs(peers) do
    local theirs, own = peer.ms, ours[peer.workload]
    if theirs and own then
      local line = "%-8s %-14s PyTorch %7.2f ms, halfmoon %7.2f ms: %.2fx"
      lines[#lines + 1] = line:format(peer.workload, peer.mode, theirs, own, theirs / own)
      local so_far = products[peer.mode] or { ratio = 1, count = 0 }
      products[peer.mode] = { ratio = so_far.ratio * theirs / own, count = so_far.count + 1 }
    end
  end
  for _, mode in ipairs(names.sorted(products)) do
    local ratio, count = products[mode].ratio, products[mode].count
    lines[#lines + 1] = ("%s: %.2fx, as the geometric mean of %d"):format(mode, ratio ^ (1 / count), count)
  end
  if lines[1] then
    add("== race\n" .. table.concat(lines, "\n"))
  end
end

local peers = start_peers()
local doctor = start("doctor", { PROGRAM, "doctor", "--device", asked.device })
sets.write(folder)
local checks = start_checks()
finish(doctor)
for _, job in ipairs(checks) do
  finish(job)
end
for _, peer in ipairs(peers) do
  jobs:wait(peer, "ready\n")
end
for _, peer in ipairs(peers) do
  files.write(peer.turn, "")
  peer.ms = median_ms(finish(peer))
end
race(peers)
for _, step in ipairs({ "knn", "views", "seeds" }) do
  if wanted[step] then
    finish(probe(step))
  end
end
files.remove(folder)
add(
  ("== %s, in %.0f s"):format(
    failed[1] and "Failed: " .. table.concat(failed, "; ") or "All passed",
    hm.seconds() - started
  )
)
os.exit(failed[1] and 1 or 0, true)
