-- CIFAR-10, in its binary version.
return {
  about = "60,000 colour images, 32 pixels, 10 classes",
  credit = "A. Krizhevsky, V. Nair and G. Hinton",
  source = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
  modality = "image",
  files = {
    {
      "cifar-10-binary.tar.gz",
      "cifar-10-batches-bin",
      "cifar-10-binary-subset.tar.gz",
      "data_batch_1.bin",
      "cifar-10-png-200.tar.gz",
      "cifar-10-png",
    },
  },
  rows = 60000,
  test_rows = 10000,
  options = { size = 32 },
}
