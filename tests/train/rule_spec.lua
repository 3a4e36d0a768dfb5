local digits = require("tests.train.digits")
local hm = require("halfmoon")
local support = require("tests.support")

local function everything(_, u)
  return hm.ones_like(u.score)
end

-- The loss of the first step under a rule.
local function first_loss(rule, method)
  local run =
    digits.start({ rule = rule, method = method, precision = "f32", set = { ["model.dropout"] = 0 } })
  return run:loss(1):item(), run
end

describe("the rule interface", function()
  it("runs a user's file under every method that selects labels", function()
    for _, method in ipairs({ "fixmatch", "pseudo-label", "dast" }) do
      local run =
        digits.start({ method = method, rule = "tests/train/class_mean.lua", set = "rule.momentum=0.5" })
      local result = run:train():result()
      assert.equal("class-mean", result.rule)
      assert.is_true(result.coverage > 10 and result.coverage < 90)
      assert.is_true(run.state.method.rule.level:min():item() < 0.9)
    end
  end)

  it("describes the task and the batch, without gradient", function()
    local seen
    local rule = {
      init = function(self, task)
        self.task = task
      end,
      weigh = function(_, u)
        seen = { u = u, labelled = u.labelled, view = u:view("strong", hm.tensor({ 2, 5 })) }
        return everything(nil, u)
      end,
    }
    local _, run = first_loss(rule)
    local task, u = run.state.method.rule.task, seen.u
    assert.same({ 10, 1387, 24, 128 }, { task.classes, task.unlabelled, task.steps, task.features })
    support.close(task.prior, hm.full({ 10 }, 0.1))
    assert.same({ 256, 128 }, u.features.shape)
    support.close(u.score, u.logits:softmax(2):amax(2))
    assert.is_false(u.logits.requires_grad or u.features.requires_grad or seen.labelled.logits.requires_grad)
    assert.is_true(seen.labelled.label:equal(run.batch.y))
    assert.same({ 2, 10 }, seen.view.logits.shape)
    assert.is_true(seen.view.logits.requires_grad)
  end)

  it("adds its losses, and lets it replace the criterion and the target", function()
    local base = first_loss({ weigh = everything })
    local none = first_loss({
      weigh = function(_, u)
        return u.score * 0
      end,
    })
    local function with(fields)
      return function(_, u)
        return {
          weight = hm.full({ 256 }, fields.weight or 1),
          loss = fields.loss,
          target = fields.soft and hm.one_hot(u.label, 10),
        }
      end
    end
    support.close(first_loss({ weigh = with({ weight = 0.25 }) }), none + (base - none) / 4)
    support.close(first_loss({ weigh = with({ loss = hm.tensor(2) }) }), base + 2)
    support.close(first_loss({ weigh = with({ soft = true }) }), base)
    support.close(
      first_loss({
        weigh = everything,
        loss = function(_, _, out)
          return out.weight:sum()
        end,
      }),
      base + 256
    )
    local constant = function(_, _, out)
      return out.logits:select(2, 1) * 0 + 3
    end
    support.close(first_loss({ weigh = everything, criterion = constant }), none + 3)
  end)

  it("trains a head of the rule's own, ends passes and logs, also inside a wrapper", function()
    local rule = {
      init = function(self, task)
        self.head, self.passes = task:head(hm.nn.Linear(task.features, 1)), 0
      end,
      weigh = function(self, u)
        self:log("step", u.step)
        self:log("classes", hm.ones(3))
        return everything(nil, u)
      end,
      loss = function(self, _, out)
        return (self.head(out.features) - 5):square():mean()
      end,
      pass_end = function(self)
        self.passes = self.passes + 1
      end,
    }
    local run = digits.start({ rule = "gtr", set = { ["rule.base"] = rule, evaluations = 2 } })
    local base = run.state.method.rule.base
    local before = base.head.bias:item()
    local logs = run:train():result().history[2].logs
    assert.is_true(base.head.bias:item() > before)
    assert.equal(4, base.passes) -- 24 steps, and 6 to a pass
    assert.same({ 18.5, { 1, 1, 1 } }, { logs.step, logs.classes })
  end)

  it("passes an indicator on, without gradient", function()
    local _, run = first_loss({
      weigh = function(_, u)
        return { weight = u.score, indicator = u:view("plain").logits:select(2, 1) * 0 - 7 }
      end,
    })
    support.close(run.guess.indicator, hm.full({ 256 }, -7))
    assert.is_false(run.guess.indicator.requires_grad)
    assert.is_nil(select(2, first_loss("fixed")).guess.indicator)
  end)

  it("gives a rule dropout passes and random numbers that change no other draw", function()
    local differ
    local rule = {
      weigh = function(_, u)
        differ = not u:view("plain").logits:equal(u:view("plain").logits)
        assert.same({ 0, 10 }, u:view("plain", hm.rand(256):gt(1)).logits.shape)
        return u.score:ge(0.12)
      end,
    }
    for _, method in ipairs({ "fixmatch", "dast" }) do
      local plain = digits.run({ method = method, steps = 6, set = "rule.threshold=0.12" })
      assert.equal(plain.weights, digits.run({ method = method, steps = 6, rule = rule }).weights)
    end
    assert.is_true(differ)
  end)

  it("keeps a wrapper's curves apart from its base's", function()
    local wrapper = {
      wraps = true,
      curves = { "threshold" },
      weigh = function(self, u)
        self:log("threshold", 0.25)
        return self.base:decide(u)
      end,
    }
    local logs = digits.run({ rule = wrapper, steps = 1 }).history[1].logs
    support.close({ logs.threshold, logs["base.threshold"] }, { 0.25, 0.95 })
  end)

  it("blames a diverged model, and not its rule", function()
    for _, rule in ipairs(hm.list("rules").names) do
      local run = digits.start({ rule = rule }):train(7)
      run.state.model.classifier[2].bias:detach():fill_(0 / 0)
      support.fails("the loss is nan at step 8", run.train, run)
    end
  end)

  it("weighs once a step under DAST, whose refresh uses a copy", function()
    local rule = {
      init = function(self)
        self.calls, self.rows = 0, hm.zeros(1)
      end,
      weigh = function(self, u)
        self.calls = self.calls + 1
        self.rows:add_(#u.index)
        return everything(nil, u)
      end,
    }
    local kept = digits.start({ method = "dast", rule = rule }):train().state.method.rule
    assert.same({ 24, 24 * 256 }, { kept.calls, kept.rows:item() })
  end)

  it("names what is wrong, and where", function()
    local mistakes = {
      ["weight must have shape [256], got shape [256, 1]"] = "return u.score:unsqueeze(2)",
      ["weight must have shape [256], got nil"] = "local _ = u",
      ["weights must be from 0 to 1, got nan"] = "return u.score * (0 / 0)",
      ["did you mean 'weight'"] = "return { weigth = u.score }",
      ["target must have shape [256] or [256, 10]"] = "return { weight = u.score, target = u.features }",
      ["from 0 to 10, got 11"] = "return { weight = u.score, target = u.label * 0 + 11 }",
      ["loss must be one number, got shape [256]"] = "return { weight = u.score, loss = u.score }",
      ["weight must have shape [256], got table"] = "return u.score:tolist()",
      ["soft target must hold probabilities, got -"] = "return { weight = u.score, target = u.probs:log() }",
      ["indicator must have shape [256], got shape"] = "return { weight = u.score, indicator = u.probs }",
      ["indicator must be finite, got inf"] = "return { weight = u.score, indicator = u.score / 0 }",
      ["did you mean 'score'"] = "return u.scores",
      ["shapes [256] and [256, 10] do not broadcast"] = "return u.score:ge(u.probs)",
      ["use :lt, :le, :gt or :ge"] = "return u.score > 0.5",
      ["did you mean 'strong'"] = "u:view('strng')",
    }
    local path = support.temporary_folder() .. "/mine.lua"
    for fragment, code in pairs(mistakes) do
      support.write(path, ("return {\nweigh = function(self, u)\n%s end }"):format(code))
      assert.matches("mine.lua:3:", support.fails(fragment, digits.run, { rule = path }), 1, true)
    end
    support.fails("did you mean 'pass_end'", hm.rule, { weigh = everything, passend = everything })
  end)

  it("refuses state that cannot be saved, by its path", function()
    local function storing(make)
      return {
        weigh = function(self, u)
          self.memory = { last = make(u) }
          return everything(nil, u)
        end,
      }
    end
    support.fails(
      "self.memory.last is a function",
      digits.run,
      { rule = storing(function()
        return print
      end) }
    )
    local with_history = storing(function(u)
      return u:view("weak").logits
    end)
    support.fails("self.memory.last was freed", digits.run, { rule = with_history })
  end)
end)
