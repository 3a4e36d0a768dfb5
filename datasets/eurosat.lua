-- EuroSAT's RGB version, at half its size as in USB. It has no test part, and no way up.
return {
  about = "27,000 satellite images, used at 32 pixels, 10 classes",
  credit = "P. Helber, B. Bischke, A. Dengel and D. Borth",
  licence = "MIT",
  source = "https://madm.dfki.de/files/sentinel/EuroSAT.zip",
  modality = "image",
  files = { { "EuroSAT.zip", "EuroSAT_RGB.zip", "EuroSAT_RGB", "2750", "eurosat-rgb-subset.zip" } },
  rows = 27000,
  options = { size = 32, flip_vertical = true },
}
