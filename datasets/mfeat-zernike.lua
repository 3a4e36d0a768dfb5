-- Multiple Features, the zernike view.
return {
  about = "2,000 handwritten digits, 47 Zernike moments, 10 classes",
  credit = "R. P. W. Duin, Delft University of Technology",
  source = "https://www.openml.org/d/22",
  files = { { "mfeat-zernike.arff", "dataset_22_mfeat-zernike.arff" } },
  rows = 2000,
  columns = 48,
}
