-- DAST+'s loss against the formulas of the paper, worked out in plain Lua.
local graphs = require("tests.data.graphs")
local hm = require("halfmoon")
local images = require("tests.data.images")
local settings = require("halfmoon.engine.settings")
local support = require("tests.support")

local TAU, LAMBDA, CONTRAST, STEP = 0.2, 0.7, 0.4, 5

-- Eq. 2: the mean over all rows, where label 0 adds nothing.
local function cross_entropy(logits, labels)
  local total = 0
  for i, row in ipairs(logits) do
    local sum = 0
    for _, value in ipairs(row) do
      sum = sum + math.exp(value)
    end
    total = total + (labels[i] > 0 and math.log(sum) - row[labels[i]] or 0)
  end
  return total / #logits
end

-- Eq. 1, with every other labelled row in the denominator.
local function contrast(z, labels)
  local total = 0
  for i = 1, #z do
    local all, positive, count = 0, 0, 0
    for j = 1, #z do
      local similarity = 0
      for c, value in ipairs(z[i]) do
        similarity = similarity + value * z[j][c] / TAU
      end
      if j ~= i and labels[j] > 0 then
        all = all + math.exp(similarity)
        if labels[j] == labels[i] then
          positive, count = positive + similarity, count + 1
        end
      end
    end
    total = total + (count > 0 and math.log(all) - positive / count or 0)
  end
  return total / #z
end

-- Eq. 4, at a threshold that always rejects some rows.
local above_mean = {
  weigh = function(_, u)
    return u.score:gt(u.score:mean())
  end,
}

local function confident(logits)
  local score, label = hm.tensor(logits):softmax(2):max(2)
  return label:where(above_mean:weigh({ score = score }), 0):tolist()
end

local function start(dataset)
  local set = { batch = 8, unlabelled_batch = 24, lr = 0.01, ["model.width"] = 16 }
  set.method =
    { temperature = TAU, lambda_u = LAMBDA, contrast = CONTRAST, warmup_epochs = 0, refresh_epochs = 1e6 }
  local given = { dataset = dataset, labels = 9, method = "dast+", steps = 100, set = set, quiet = true }
  given.precision, given.rule = "f32", above_mean
  return hm.start(given):train(STEP - 1)
end

-- Lists of the logits and of the projections of each batch, from one pass over them all.
local function outputs(run, ...)
  local batches, model, first, parts = { ... }, run.state.model, 1, {}
  local logits, features = settings.with(run.config.hardware, model, batches[1].join(batches))
  local z = settings.with(run.config.hardware, model.project, model, features):tolist()
  logits = logits:tolist()
  for i, batch in ipairs(batches) do
    local last = first + batch:count() - 1
    parts[i] = { logits = { unpack(logits, first, last) }, z = { unpack(z, first, last) } }
    first = last + 1
  end
  return unpack(parts)
end

local function eq_3(run, x, l_cls, l_cont)
  local y = run.batch.y:tolist()
  return cross_entropy(x.logits, y) + CONTRAST * contrast(x.z, y) + LAMBDA * (l_cls + CONTRAST * l_cont)
end

describe("dast+", function()
  local DATASET = graphs.stars_and_paths(60)

  it("on graphs is DAST on graphs without a fifth of their nodes", function()
    local run = start(DATASET)
    local y_p = hm.arange(run.data.unlabelled) % 3
    run.state.method.y_p = y_p
    local loss, batch = settings.with(run.config.hardware, run.loss, run, STEP), run.batch
    local sizes = batch.plain:sizes()
    support.close(batch.strong:sizes(), sizes - (sizes - sizes % 5) / 5)
    local x, u = outputs(run, batch.x, batch.strong)
    local l_cls = cross_entropy(u.logits, y_p[batch.index]:tolist())
    support.close(loss:item(), eq_3(run, x, l_cls, contrast(u.z, confident(u.logits))), 1e-4)
  end)

  it("on graphs propagates over the strong view", function()
    local function seen(method)
      local rows = 0
      local function apply(_, batch)
        rows = rows + batch:count()
        return batch
      end
      local set = { ["view.strong"] = { apply = apply }, ["method.warmup_epochs"] = 0, unlabelled_batch = 5 }
      hm.start({ dataset = DATASET, labels = 8, method = method, set = set, quiet = true }):train(1)
      return rows
    end
    assert.same({ 0, 48 + 5 }, { seen("dast"), seen("dast+") })
  end)

  it("on images trains the strong view on the weak one's labels, and pairs the two", function()
    local run = start(images.colours(60, 8))
    local loss, batch = settings.with(run.config.hardware, run.loss, run, STEP), run.batch
    local x, weak, strong = outputs(run, batch.x, batch.weak, batch.strong)
    local z, image = {}, {}
    for i, place in ipairs(batch.index:tolist()) do
      z[2 * i - 1], z[2 * i], image[2 * i - 1], image[2 * i] = weak.z[i], strong.z[i], place, place
    end
    local l_cls = cross_entropy(strong.logits, confident(weak.logits))
    support.close(loss:item(), eq_3(run, x, l_cls, contrast(z, image)), 1e-4)
  end)
end)
