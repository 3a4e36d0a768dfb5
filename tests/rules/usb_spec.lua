-- The FixMatch family against USB's own steps, with recorded logits in place of a network.
local hm = require("halfmoon")
local names = require("halfmoon.engine.names")
local scripted = require("tests.rules.scripted")
local support = require("tests.support")

local close, INPUTS = support.close, support.golden("usb_inputs").steps

local function recorded_model(input, strong)
  local labelled = hm.tensor(input.logits_lb)
  return setmetatable({
    outputs = function()
      return { logits = labelled }, { logits = strong }
    end,
  }, {
    __call = function(_, view)
      return view == "x" and labelled or hm.tensor(input.logits_weak), hm.zeros(16, 1)
    end,
  })
end

-- For each method: USB's parameters as our options, how to enter and read its state, and more checks.
local FAMILY = {}

FAMILY.fixmatch = {
  options = function(params)
    return { threshold = params.p_cutoff }
  end,
}

FAMILY.flexmatch = {
  options = function(params)
    return { threshold = params.p_cutoff, threshold_warmup = params.thresh_warmup }
  end,
  enter = function(rule, state)
    local label = (hm.tensor(state.selected_label) + 1):int()
    rule.tally:record(hm.arange(48), label, label:bool())
    rule.beta = hm.tensor(state.classwise_acc)
  end,
  read = function(rule)
    return { selected_label = rule.tally.held:narrow(1, 1, 48) - 1, classwise_acc = rule.beta }
  end,
}

FAMILY.freematch = {
  options = function(params)
    return {
      momentum = params.ema_p,
      quantile = params.use_quantile,
      clip = params.clip_thresh,
      fairness = params.ent_loss_ratio,
    }
  end,
  enter = function(rule, state)
    rule.tau, rule.p, rule.h = hm.tensor(state.time_p), hm.tensor(state.p_model), hm.tensor(state.label_hist)
  end,
  read = function(rule)
    return { time_p = rule.tau, p_model = rule.p, label_hist = rule.h }
  end,
  check = function(rule, guess, input, expected)
    local strong = hm.tensor(input.logits_strong):requires_grad_()
    local term = rule:loss(guess.u, { logits = strong, weight = guess.weight }) / rule.options.fairness
    term:backward()
    close(term, expected.ent_loss)
    close(strong.grad, expected.grad_ent_strong)
  end,
}

FAMILY.softmatch = {
  options = function(params)
    return {
      momentum = params.ema_p,
      sigmas = params.n_sigma,
      align = params.dist_uniform and "uniform" or "labelled",
    }
  end,
  enter = function(rule, state)
    rule.mu, rule.variance = hm.tensor(state.mu), hm.tensor(state.var)
    rule.alignment.mean = hm.tensor(state.p_model)
  end,
  read = function(rule)
    return {
      mu = rule.mu,
      var = rule.variance,
      p_model = rule.alignment.mean,
      p_target = rule.alignment.target,
    }
  end,
  check = function(rule, guess, _, expected)
    rule.alignment.momentum = 1 -- aligns again without moving
    close(rule.alignment(guess.u.probs), expected.probs_aligned)
    close(guess.indicator, hm.tensor(expected.probs_aligned):amax(2))
  end,
}

for _, name in ipairs(names.sorted(FAMILY)) do
  local member, cases = FAMILY[name], support.golden("usb_" .. name).cases
  describe(name, function()
    for _, case_name in ipairs(names.sorted(cases)) do
      it("takes USB's steps in the case " .. case_name, function()
        local case = cases[case_name]
        local run, logs = scripted.run(name, { rule = member.options(case.params) }, 5, 48)
        local method = run.method
        if type(case.initial_state) == "table" and next(case.initial_state) then
          member.enter(method.rule, case.initial_state)
        end
        assert.equal(12, #case.steps)
        for i, expected in ipairs(case.steps) do
          local input = INPUTS[i]
          local strong = hm.tensor(input.logits_strong):requires_grad_()
          local index = (hm.tensor(input.idx_ulb) + 1):int()
          run.state.model, run.guess = recorded_model(input, strong), nil
          run.batch = { x = "x", y = hm.tensor(input.y_lb) + 1, index = index, step = i }
          local loss = method:loss(run.state.model, run.batch)
          loss:backward()

          close(run.guess.target - 1, expected.pseudo_label, 0)
          close(run.guess.weight, expected.mask, name == "softmatch" and 1e-5 or 0)
          close(loss, expected.total_loss)
          close(strong.grad, expected.grad_strong)
          if expected.class_threshold then
            close(hm.zeros(5) + logs.threshold, expected.class_threshold)
          end
          if member.read then
            close(member.read(method.rule), expected.state)
          end
          if member.check then
            member.check(method.rule, run.guess, input, expected)
          end
        end
      end)
    end
  end)
end
