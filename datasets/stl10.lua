-- STL-10. Its unlabelled part has no hidden labels, and includes animals and vehicles of other kinds.
return {
  about = "13,000 colour images and 100,000 without labels, 96 pixels, 10 classes",
  credit = "A. Coates, H. Lee and A. Ng",
  source = "http://ai.stanford.edu/~acoates/stl10/stl10_binary.tar.gz",
  modality = "image",
  files = { { "stl10_binary", "stl10_binary.tar.gz", "train_X.bin" } },
  rows = 113000,
  test_rows = 8000,
  options = { size = 96 },
}
