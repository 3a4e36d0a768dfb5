-- CIFAR-100, in its binary version, with the fine labels.
return {
  about = "60,000 colour images, 32 pixels, 100 classes",
  credit = "A. Krizhevsky, V. Nair and G. Hinton",
  source = "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
  modality = "image",
  files = { { "cifar-100-binary.tar.gz", "cifar-100-binary", "cifar-100-binary-subset.tar.gz" } },
  rows = 60000,
  test_rows = 10000,
  options = { size = 32 },
}
