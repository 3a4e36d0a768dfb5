-- Named sets of options that restore a paper's settings. `--set` still wins over them.

---@type table<string, { models: table<string, string>?, set: table<string, any> }>
return {
  -- DAST, appendix C.2, for tables. The split is already its 8:1:1.
  dast = {
    models = { table = "transformer", graph = "resgcn", image = "wrn" },
    set = {
      epochs = 120,
      batch = 256,
      unlabelled_batch = 256,
      optimiser = "adamw",
      lr = 1e-3,
      weight_decay = 5e-4,
      schedule = "constant",
      warmup = 0,
      ema = 0,
      evaluations = 24,
      ["data.weak"] = 0,
      ["data.operations"] = 3,
      ["data.cutout"] = 0.5,
      ["method.apart"] = false,
      ["rule.threshold"] = 0.95,
      ["data.clip"] = math.huge,
      ["method.warmup_epochs"] = 40,
      ["method.refresh_epochs"] = 5,
      ["method.temperature"] = 0.07,
    },
  },

  -- GTR, Table A2's column for CIFAR-100, with USB's length. The paper has no tables of data.
  gtr = {
    set = {
      steps = 204800,
      batch = 16,
      unlabelled_batch = 16,
      optimiser = "adamw",
      lr = 5e-4,
      weight_decay = 5e-4,
      schedule = "fixmatch",
      ema = 0.999,
      ema_horizon = math.huge,
      evaluations = 100,
      ["data.operations"] = 3,
      ["data.cutout"] = 0.5,
      ["method.apart"] = false,
      ["rule.threshold"] = 0.95,
      ["rule.fairness"] = 0.001, -- FreeMatch's, as in USB's configurations
    },
  },
}
