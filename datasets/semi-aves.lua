-- Semi-Aves, laid out as USB has it: the folders of images, and beside them the lists in semi_aves/.
-- The pool is the in-class one, and has no hidden labels.
return {
  about = "13,959 photographs of birds and 26,640 without labels, used at 224 pixels, 200 classes",
  credit = "J.-C. Su and S. Maji, from iNaturalist",
  licence = "non-commercial research and education",
  source = "https://github.com/cvl-umass/semi-inat-2020, "
    .. "with data/semi_aves of https://github.com/cvl-umass/ssl-evaluation",
  modality = "image",
  files = { { "semi_fgvc", "semi-aves" } },
  lists = {
    train = { "semi_aves/l_train_val.txt", "semi_aves/u_train_in.txt" },
    test = { "semi_aves/test.txt" },
  },
  rows = 40599,
  test_rows = 8000,
  options = { size = 224 },
}
