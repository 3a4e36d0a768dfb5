-- halfmoon tests/gpu/probes.lua PROBE DEVICE SETS SIZE [NAME]: one of gpu-check's measurements, in a
-- process of its own. It prints what it found, and fails if that is wrong. SIZE is full or small.
local agreement = require("tests.gpu.agreement")
local C = require("halfmoon.engine.library")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local hm = require("halfmoon")
local make_batch = require("halfmoon.train.batch")
local options = require("halfmoon.util.options")
local settings = require("halfmoon.engine.settings")

local probe, device, folder, size, name = ...
local sets, is_small = require("tests.gpu.sets").paths(folder), size == "small"
local probes, failures = {}, {}

local function say(holds, format, ...)
  local line = format:format(...)
  print(holds and line or line .. "  <- wrong")
  failures[#failures + 1] = not holds and line or nil
  io.stdout:flush()
end

-- The seconds that `body(...)` takes to the end of the device's work, and its result.
local function timed(body, ...)
  errors.check(C.hm_device_synchronise(settings.DEVICES[device]))
  local started = hm.seconds()
  local result = body(...)
  errors.check(C.hm_device_synchronise(settings.DEVICES[device]))
  return hm.seconds() - started, result
end

local function last_loss(result)
  return result.history[#result.history].logs.loss
end

-- A ReLU near zero may fall either way, so even f32 gradients differ by more than rounding.
local MOST_ERROR = { f32 = 0.01, bf16 = 0.4 }
local MOST_LOSS_RATIO = 1.3

function probes.training()
  local case = require("tests.gpu.trainings")[name]
  local given = {
    dataset = sets[case.modality],
    labels = 200,
    model = name,
    method = case.method,
    rule = case.rule,
    steps = is_small and 4 or 60,
    set = options.merge(case.set, { evaluations = 2 }),
    threads = 2,
    quiet = true,
  }
  local cpu = { device = "cpu", precision = "f32" }
  local first_step, expected = agreement.first_step(given, cpu), hm.run(options.merge(given, cpu))
  for _, precision in ipairs({ "f32", "bf16" }) do
    local hardware = { device = device, precision = precision }
    local distance, place = agreement.distance(agreement.first_step(given, hardware), first_step)
    say(
      distance <= MOST_ERROR[precision],
      "%s: step 1 is %.1e from the CPU's, at %s",
      precision,
      distance,
      place
    )
    local result, again = hm.run(options.merge(given, hardware)), hm.run(options.merge(given, hardware))
    local ratio = last_loss(result) / last_loss(expected)
    say(
      math.max(ratio, 1 / ratio) <= MOST_LOSS_RATIO,
      "%s: loss %.4f, test %.1f; on the CPU %.4f, %.1f",
      precision,
      last_loss(result),
      result.test,
      last_loss(expected),
      expected.test
    )
    local same = result.weights == again.weights
    say(same, "%s: %s bits twice", precision, same and "the same" or "other")
  end
end

function probes.knn()
  local rows, k, checked = is_small and 3000 or 581012, 50, 64
  hm.configure({ device = device, precision = "auto" })
  local z = hm.normalize(hm.randn(rows, 32))
  hm.knn(z:narrow(1, 1, 1000), k)
  local seconds, neighbours = timed(hm.knn, z, k)
  say(true, "%d neighbours of %d x 32 random unit vectors: %.2f s", k, rows, seconds)
  hm.configure({ device = "cpu", precision = "f32" })
  local sample = hm.arange(checked) * math.floor(rows / checked)
  z, neighbours = z:to("cpu"), neighbours:to("cpu")
  local products = z[sample]:matmul(z:t())
  local best = products:topk(k + 1, 2):narrow(2, 2, k) -- the nearest is the row itself
  local gap = (products:gather(2, neighbours[sample]) - best):abs():max():item()
  say(gap < 1e-5, "on %d rows, their products are within %.1e of those of a full search", checked, gap)
end

function probes.views()
  local batch, steps = is_small and 2 or 64, is_small and 2 or 50
  local run = hm.start({
    dataset = sets.image,
    labels = 200,
    model = "wrn-28-2",
    steps = 1e6,
    set = { batch = batch, unlabelled_batch = 7 * batch, evaluations = 1, optimiser = "sgd" },
    device = device,
    quiet = true,
  })
  run.live = false -- no copies to roll back to
  local function make_views(step)
    local made = make_batch(run, step)
    return made.x and made.weak and made.strong and nil
  end
  local whole = timed(run.train, run:train(is_small and 1 or 10), steps)
  local views = timed(settings.with, run.config.hardware, function()
    for step = 1, steps do
      handles.step(make_views, step)
    end
  end)
  local line =
    "FixMatch, WRN-28-2, %d + %d images: a step takes %.2f ms, and its views alone %.3f ms (%.1f%%)"
  say(true, line, batch, 7 * batch, 1e3 * whole / steps, 1e3 * views / steps, 100 * views / whole)
end

function probes.seeds()
  local seeds = is_small and 2 or 8
  local given = { dataset = sets.table, labels = 200, model = "transformer", device = device, quiet = true }
  given.steps = is_small and 4 or 1500
  local one, alone = timed(hm.compare, options.merge(given, { seeds = 1, fresh = true }))
  local all, shared = timed(hm.compare, options.merge(given, { seeds = seeds, fresh = true }))
  say(true, "%d steps of a small transformer: one seed %.1f s, %d seeds %.1f s", given.steps, one, seeds, all)
  local score = shared.rows[1].scores[1]
  say(
    score == alone.rows[1].scores[1],
    "seed 1 scores %.2f alone, and %.2f beside others",
    alone.rows[1].scores[1],
    score
  )
end

probes[probe]()
if failures[1] then
  error(("%d of these are wrong"):format(#failures), 0)
end
