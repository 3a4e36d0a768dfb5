-- ImageNet-1k: a folder with train/ and val/, each sorted into classes, or the training archive alone.
return {
  about = "1,331,167 photographs, used at 224 pixels, 1,000 classes",
  credit = "O. Russakovsky, J. Deng and others, ILSVRC 2012",
  source = "https://image-net.org/data/ILSVRC/2012/ILSVRC2012_img_train.tar",
  modality = "image",
  files = { { "imagenet", "ILSVRC2012", "ILSVRC2012_img_train.tar", "ILSVRC2012_img_train" } },
  rows = 1331167,
  test_rows = 50000,
  options = { size = 224, max_validation = 10000 },
}
