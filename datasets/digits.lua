-- Optical Recognition of Handwritten Digits: the 1,797 images of UCI's test part, as 8 x 8 counts.
return {
  about = "1,797 handwritten digits, 64 numbers, 10 classes; bundled",
  credit = "E. Alpaydin and C. Kaynak, UCI Machine Learning Repository",
  licence = "CC BY 4.0",
  source = "https://archive.ics.uci.edu/dataset/80/optical+recognition+of+handwritten+digits",
  bundled = "digits.csv",
  rows = 1797,
  columns = 65,
  sha256 = "6ebb3d2fee246a4e99363262ddf8a00a3c41bee6014c373ed9d9216ba7f651b8",
}
