-- How well the reward, and confidence, set right pseudo-labels apart from wrong ones. The truth is
-- read from outside the rule. As a script it prints both, in pairs, for docs/rules.md:
--
--   halfmoon tests/rules/reward.lua DATASET LABELS [SEEDS]
local hm = require("halfmoon")

local BATCHES = 6

-- Trains to `share` of the run. Returns both AUROCs over the last batches before there.
local function separation(run, share)
  local reward, confidence, right = {}, {}, {}
  run:train(math.floor(share * run.steps) - BATCHES - run.state.step)
  for i = 1, BATCHES do
    local guess = run:train(1).guess
    reward[i], confidence[i] = guess.indicator, guess.u.score
    right[i] = guess.u.label:eq(run.monitor.truth[guess.u.index])
  end
  return hm.auroc(hm.cat(reward), hm.cat(right)), hm.auroc(hm.cat(confidence), hm.cat(right))
end

local dataset, labels, seeds = ...
if dataset == "tests.rules.reward" then -- required by a spec
  return separation
end

local SHARES, sums, count = { 0.1, 0.5, 1 }, hm.zeros(3, 2), tonumber(seeds or 5)
for seed = 1, count do
  local given =
    { dataset = dataset, labels = labels, rule = "semireward", seed = seed, threads = 1, quiet = true }
  local run = hm.start(given)
  for i, share in ipairs(SHARES) do
    sums[i]:add_({ separation(run, share) })
  end
end
print(
  ("| %s, %s |" .. (" %.2f | %.2f |"):rep(3)):format(
    dataset,
    labels,
    unpack((sums / count):flatten():tolist())
  )
)
