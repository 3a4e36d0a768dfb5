-- Images named by text files with a line "PATH CLASS" for each. Classes count from 0, and -1 is none.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local Images = require("halfmoon.engine.image")
local names = require("halfmoon.engine.names")

---@param bundle hm.Bundle
---@param list string
---@return string root the folders above the list, from which its paths start
local function root_of(bundle, list)
  for _, name in ipairs(bundle.names) do
    if ("/" .. name):sub(-#list - 1) == "/" .. list then
      return name:sub(1, -#list - 1)
    end
  end
  return errors.raise("%s: %s is missing", bundle.path, list) --[[@as string]]
end

---Calls `visit(file, class)` for each line of a list.
---@param bundle hm.Bundle
---@param file_of table<string, integer>
---@param list string
---@param visit fun(file: integer, class: integer): string? a fault
local function each_line(bundle, file_of, list, visit)
  local root = root_of(bundle, list)
  for number, line in ipairs(bundle:lines(file_of[root .. list])) do
    local path, class = line:match("^(.*%S)%s+(%-?%d+)$")
    local file = path and file_of[root .. path:gsub("\\", "/"):gsub("^%./", "")]
    local fault = not path and "it must hold a path and the number of a class"
      or not file and path .. " is missing"
      or visit(file, tonumber(class) --[[@as integer]])
    if fault and line ~= "" then
      errors.raise("%s: %s, line %d: %s", bundle.path, root .. list, number, fault)
    end
  end
end

---@param bundle hm.Bundle
---@param lists { train: string[], test: string[]? }
---@return hm.ImageListing
return function(bundle, lists)
  local file_of, files, labels, test_rows, listed, present = {}, {}, {}, {}, {}, {}
  for file, name in ipairs(bundle.names) do
    file_of[name] = file
  end
  for _, part in ipairs({ "train", "test" }) do
    for _, list in ipairs(lists[part] or {}) do
      each_line(bundle, file_of, list, function(file, class)
        if listed[file] then
          return ("%s is also in %s"):format(bundle.names[file], listed[file])
        elseif class < 0 and part == "test" then
          return "a test image needs a class"
        end
        listed[file], files[#files + 1], labels[#labels + 1] = list, file, class
        present[class] = class >= 0 or nil
        test_rows[#test_rows + 1] = part == "test" and #files or nil
      end)
    end
  end
  local images, classes, place = Images.new(), {}, {}
  for i, class in ipairs(names.sorted(present)) do
    classes[i], place[class] = tostring(class), i
  end
  for row, class in ipairs(labels) do
    labels[row] = place[class] or 0
  end
  images:add_files(bundle, files)
  return {
    images = images,
    labels = constructors.tensor(labels, "i32"),
    classes = classes,
    test_rows = test_rows[1] and constructors.tensor(test_rows, "i32"),
  }
end
