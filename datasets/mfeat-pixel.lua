-- Multiple Features, the pixel view.
return {
  about = "2,000 handwritten digits, 240 pixel averages declared as categories, 10 classes",
  credit = "R. P. W. Duin, Delft University of Technology",
  source = "https://www.openml.org/d/20",
  files = { { "mfeat-pixel.arff", "dataset_20_mfeat-pixel.arff" } },
  rows = 2000,
  columns = 241,
}
