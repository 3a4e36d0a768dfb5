-- Solar Flare, second section. 701 rows repeat an earlier one, so the parts of any split share rows.
return {
  about = "1,066 sunspot regions, 12 categories, 6 classes",
  credit = "G. Bradshaw, UCI Machine Learning Repository",
  source = "https://www.openml.org/d/40687",
  files = { { "solar-flare.arff", "solar.flare2.arff" } },
  rows = 1066,
  columns = 13,
  label = "class", -- the first column
}
