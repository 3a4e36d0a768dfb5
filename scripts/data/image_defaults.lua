-- The options that suit images on a processor, where a run is a few thousand small steps.
return {
  epochs = 6,
  batch = 24,
  unlabelled_batch = 48,
  optimiser = "sgd",
  lr = 0.05,
  weight_decay = 5e-3,
  schedule = "cosine",
  evaluations = 12,
  ["rule.threshold"] = 0.7,
  ["method.apart"] = true,
  ["method.pairs"] = "views",
}
