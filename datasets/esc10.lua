-- The ten classes of ESC-50 that its table marks as ESC-10.
return {
  about = "400 environmental sounds of 5 seconds in 5 folds, 10 classes",
  credit = "K. J. Piczak, from Freesound",
  licence = "CC BY 3.0",
  source = "https://github.com/karoldvl/ESC-50/archive/master.zip",
  modality = "audio",
  files = { { "ESC-50-master", "ESC-50-master.zip", "ESC-50", "ESC-10", "esc-10-16k.tar.gz" } },
  tables = { train = "esc50.csv" },
  only = { column = "esc10", value = "true" },
  rows = 400,
}
