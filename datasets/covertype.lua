-- Covertype. Columns 11 to 54 are two one-hot categories, and are read as numbers.
return {
  about = "581,012 forest plots, 54 numbers, 7 classes",
  credit = "J. Blackard, D. Dean and C. Anderson, UCI Machine Learning Repository",
  licence = "CC BY 4.0",
  source = "https://archive.ics.uci.edu/ml/machine-learning-databases/covtype/covtype.data.gz",
  files = { { "covtype.data", "covtype-100k.data" } },
  rows = 581012,
  columns = 55,
}
