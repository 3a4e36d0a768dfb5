-- PNG and JPEG files with a folder for each class.
local class_folders = require("halfmoon.data.class_folders")
local errors = require("halfmoon.engine.errors")
local Images = require("halfmoon.engine.image")
local options = require("halfmoon.util.options")

local READ = options.keys("png jpg jpeg jpe jfif")
local NOT_READ = options.keys("avif bmp gif heic jp2 jxl pgm ppm tif tiff webp 7z gz tar tgz zip")

---A file named as an image counts as one, so that it is reported if it is damaged. Any other is
---judged by its content, except a backup or partial download, such as a.png~ or a.jpg.part.
---@param bundle hm.Bundle
---@param file integer
---@return boolean
local function is_image(bundle, file)
  local base = bundle.names[file]:match("[^/]*$"):lower()
  if READ[base:match("%.(%w+)$")] then
    return true
  end
  return not READ[base:match("%.(%w+)%W%w*$")] and Images.is_image(bundle, file)
end

---@param bundle hm.Bundle
---@return hm.ImageListing
return function(bundle)
  local files, others = {}, {}
  for file, name in ipairs(bundle.names) do
    if is_image(bundle, file) then
      files[#files + 1] = file
    elseif NOT_READ[name:lower():match("%.(%w+)$")] then
      others[#others + 1] = name
    end
  end
  local unread = others[1]
    and ("%d of its files, such as %s, are archives or images other than PNG and JPEG"):format(
      #others,
      others[1]
    )
  if #files == 0 then
    local message = "%s: found no PNG or JPEG images, no CIFAR, STL-10 or IDX binaries and no TU graphs%s"
    errors.raise(message, bundle.path, unread and "; " .. unread or "")
  end
  local images, labels, classes, test_rows = Images.new(), class_folders(bundle, files)
  images:add_files(bundle, files)
  return {
    images = images,
    labels = labels,
    classes = classes,
    test_rows = test_rows,
    remark = unread and ("%s: left out: %s"):format(bundle.path, unread),
  }
end
