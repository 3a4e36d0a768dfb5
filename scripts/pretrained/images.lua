-- What the architectures for images share.
local errors = require("halfmoon.engine.errors")

local images = {}

---Strong decay lets a linear classifier forget its first weights, which a few labels would not correct.
images.frozen_defaults = {
  epochs = 10,
  unlabelled_batch = 128,
  optimiser = "sgd",
  lr = 0.01,
  weight_decay = 0.1,
  ["rule.threshold"] = 0.7,
}

local FILE = "preprocessor_config.json"
local DEFAULTS = {
  do_rescale = true,
  rescale_factor = 1 / 255,
  do_normalize = true,
  image_mean = { 0.5, 0.5, 0.5 },
  image_std = { 0.5, 0.5, 0.5 },
}

---The side that the model was published for, and each channel's mean and deviation in levels.
---@param _ table
---@param folder hm.ModelFolder
---@return { options: table, mean: number[], deviation: number[] }
function images.wants(_, folder)
  local given, published = folder:settings(FILE, DEFAULTS), folder:json(FILE)
  local size = published.crop_size or published.size or 224
  local side = type(size) == "table" and (size.height or size.shortest_edge) or size
  if type(side) ~= "number" or side % 1 ~= 0 or side < 1 or side > 4096 then
    errors.raise("%s: 'size' must give a side of at most 4096 pixels", folder:path(FILE))
  end
  local wants, unit =
    { options = { size = side }, mean = {}, deviation = {} }, given.do_rescale and given.rescale_factor or 1
  for channel = 1, 3 do
    local mean, deviation = given.image_mean[channel], given.image_std[channel]
    if not (mean and deviation and deviation > 0 and unit > 0) then
      errors.raise("%s: it must give three means, and three deviations above 0", folder:path(FILE))
    end
    wants.mean[channel] = given.do_normalize and mean / unit or 0
    wants.deviation[channel] = (given.do_normalize and deviation or 1) / unit
  end
  return wants
end

return images
