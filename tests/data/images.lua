-- Making and reading small sets of images, for the specs.
local files = require("halfmoon.engine.files")
local hm = require("halfmoon")
local Images = require("halfmoon.engine.image")
local config = require("halfmoon.train.config")
local data = require("halfmoon.data")
local support = require("tests.support")

local images = {}

-- A PNG of one grey level.
function images.flat(level, height, width)
  return Images.png(hm.full({ height or 8, width or height or 8, 1 }, level, "u8"))
end

-- A new folder of the files in `contents`, by path. A number stands for a PNG of that level.
function images.folder(contents)
  local folder = support.temporary_folder()
  for name, content in pairs(contents) do
    files.make_folder((folder .. "/" .. name):match("^(.*)/"))
    support.write(folder .. "/" .. name, type(content) == "number" and images.flat(content) or content)
  end
  return folder
end

-- Runs a shell command in a folder, and returns the folder.
function images.within(folder, command)
  local status = os.execute(("cd '%s' && %s"):format(folder, command))
  assert(status == true or status == 0, command)
  return folder
end

-- Pictures whose class is their one bright, noisy channel.
function images.colours(count, side)
  local contents, draw = {}, support.generator(count)
  for i = 1, count do
    local class, levels = i % 3 + 1, {}
    for at = 0, 3 * side * side - 1 do
      levels[at + 1] = at % 3 + 1 == class and 100 + draw(150) or 40
    end
    local name = ("%s/%d.png"):format(({ "red", "green", "<blue>" })[class], i)
    contents[name] = Images.png(hm.tensor(levels, "u8"):reshape(side, side, 3))
  end
  return images.folder(contents)
end

-- An IDX file of bytes.
function images.idx(sizes, bytes)
  local header = string.char(0, 0, 8, #sizes)
  for _, size in ipairs(sizes) do
    header = header .. string.char(0, 0, math.floor(size / 256), size % 256)
  end
  return header .. bytes
end

-- Returns the source, and every row's pixels as u8 [N, side, side, C].
function images.read(dataset, folder, set)
  local choice = config.resolve({ dataset = dataset, data = folder, set = set }).data
  local source = data.read(choice, true)
  local all = hm.arange(#source.labels)
  return source, source.encode(all, choice.options).store:pixels(all)
end

-- Each row as "class:level", with its first level; "?" is no class, and "!" marks the test part.
function images.summary(...)
  local source, pixels = images.read(...)
  local rows = {}
  for row, label in ipairs(source.labels:tolist()) do
    rows[row] = ("%s:%d"):format(source.classes[label] or "?", pixels[row]:flatten()[1]:item())
  end
  for _, row in ipairs(source.test_rows and source.test_rows:tolist() or {}) do
    rows[row] = rows[row] .. "!"
  end
  return table.concat(rows, " "), source
end

return images
