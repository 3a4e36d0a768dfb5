-- FSDnoisy18k. Nine in ten of the training labels come from users' tags, and were never checked.
return {
  about = "18,532 sounds of up to 30 seconds with noisy labels, 20 classes",
  credit = "E. Fonseca and others, from Freesound",
  licence = "CC BY 4.0, and each clip's own",
  source = "https://zenodo.org/record/2529934",
  modality = "audio",
  files = {
    { "FSDnoisy18k.audio_train", "FSDnoisy18k.audio_train.zip" },
    { "FSDnoisy18k.audio_test", "FSDnoisy18k.audio_test.zip" },
    { "FSDnoisy18k.meta", "FSDnoisy18k.meta.zip" },
  },
  tables = { train = "train.csv", test = "test.csv" },
  rows = 18532,
}
