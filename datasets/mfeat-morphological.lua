-- Multiple Features, the morphological view.
return {
  about = "2,000 handwritten digits, 6 shape measures, 10 classes",
  credit = "R. P. W. Duin, Delft University of Technology",
  source = "https://www.openml.org/d/18",
  files = { { "mfeat-morphological.arff", "dataset_18_mfeat-morphological.arff" } },
  rows = 2000,
  columns = 7,
}
