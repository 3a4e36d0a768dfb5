-- ESC-50, the Dataset for Environmental Sound Classification.
return {
  about = "2,000 environmental sounds of 5 seconds in 5 folds, 50 classes",
  credit = "K. J. Piczak, from Freesound",
  licence = "CC BY-NC 3.0",
  source = "https://github.com/karoldvl/ESC-50/archive/master.zip",
  modality = "audio",
  files = { { "ESC-50-master", "ESC-50-master.zip", "ESC-50" } },
  tables = { train = "esc50.csv" },
  rows = 2000,
}
