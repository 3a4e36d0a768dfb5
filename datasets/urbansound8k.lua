-- UrbanSound8K. Slices of one recording share a fold.
return {
  about = "8,732 city sounds of up to 4 seconds in 10 folds, 10 classes",
  credit = "J. Salamon, C. Jacoby and J. P. Bello, from Freesound",
  licence = "CC BY-NC 3.0",
  source = "https://zenodo.org/record/1203745/files/UrbanSound8K.tar.gz",
  modality = "audio",
  files = { { "UrbanSound8K", "UrbanSound8K.tar.gz" } },
  tables = { train = "UrbanSound8K.csv" },
  rows = 8732,
}
