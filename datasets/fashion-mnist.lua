-- Fashion-MNIST. MNIST's files have the same names, so a loose file is the last choice.
return {
  about = "70,000 grey images of clothes, 28 pixels, 10 classes",
  credit = "H. Xiao, K. Rasul and R. Vollgraf, Zalando Research",
  licence = "MIT",
  source = "Debian's package dataset-fashion-mnist, or https://github.com/zalandoresearch/fashion-mnist",
  modality = "image",
  files = {
    { "fashion-mnist", "/usr/share/datasets/fashion-mnist", "FashionMNIST", "train-images-idx3-ubyte.gz" },
  },
  sha256 = "ecf3b9dcd72b9937b5b52811fd46da2a019186c1c111bc9c4eb4f7c677eb6bed",
  rows = 70000,
  test_rows = 10000,
  classes = {
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
  },
  options = { size = 28 },
}
