-- export_images.lua CASES FOLDER SIDE OUT: halfmoon's views of the cases, and its pixels of the files.
local archive = require("halfmoon.engine.archive")
local bundles = require("halfmoon.engine.bundle")
local hm = require("halfmoon")
local Images = require("halfmoon.engine.image")
local json = require("halfmoon.engine.json")
local ops = require("halfmoon.engine.ops")

local tensors, note = archive.load(arg[1])
local results = {}
for name, case in pairs(json.decode(note)) do
  local draws, image = tensors[name .. ".draws"], tensors[case.image]:unsqueeze(1)
  local ones = hm.ones(image:size(4))
  results[name] = ops.augment(image, hm.ones(#draws, "i32"), ones, 0 * ones, draws, unpack(case.attributes))
end

local bundle = bundles.open(arg[2])
for file, name in ipairs(bundle.names) do
  local images = Images.new()
  images:add_files(bundle, { file })
  results[name] = images:load(hm.arange(1), tonumber(arg[3]), 3)[1]
end
archive.save(arg[4], results)
