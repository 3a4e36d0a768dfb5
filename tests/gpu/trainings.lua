-- The short trainings of gpu-check. Between them they have every kind of layer, method and rule.
local IMAGES = { batch = 16, unlabelled_batch = 32, ["data.flip"] = false }
local VIT = { batch = 16, unlabelled_batch = 16, lr = 5e-4, ["model.depth"] = 2, ["data.flip"] = false }
local WRN = { batch = 16, unlabelled_batch = 16, ["model.depth"] = 10, ["data.flip"] = false }
local GRAPHS = { batch = 64, unlabelled_batch = 64 }

return {
  mlp = { modality = "table", method = "flexmatch", rule = "gtr-reward" },
  transformer = { modality = "table", method = "dast" },
  cnn = { modality = "image", method = "freematch", set = IMAGES },
  wrn = { modality = "image", method = "fixmatch", set = WRN },
  vit = { modality = "image", method = "softmatch", set = VIT },
  resgcn = { modality = "graph", method = "dast+", set = GRAPHS },
  gin = { modality = "graph", method = "pseudo-label", set = GRAPHS },
}
