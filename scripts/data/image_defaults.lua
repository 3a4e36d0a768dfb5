-- The options that suit images on a processor: small batches, and a run of a few minutes.
return {
  epochs = 3,
  batch = 32,
  unlabelled_batch = 96,
  evaluations = 12,
  ["method.pairs"] = "views",
}
