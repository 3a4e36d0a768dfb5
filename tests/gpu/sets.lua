-- The bundled digits as a table, as images and as graphs, for machines that have no other data.
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")

local sets = {}
local SIDE, INK = 8, 6

-- Each row has 64 levels from 0 to 16, and then the digit.
local function digits(count)
  local rows = {}
  for line in io.lines(host.library .. "datasets/digits.csv") do
    local row = {}
    for number in line:gmatch("%d+") do
      row[#row + 1] = tonumber(number)
    end
    rows[#rows + 1] = #rows < count and row or nil
  end
  return rows
end

-- Sums of four pixels, and two columns of categories, one with missing cells.
local function write_table(path, rows)
  local lines = {}
  for i, row in ipairs(rows) do
    local cells = {}
    for at = 9, 53, 4 do
      cells[#cells + 1] = row[at] + row[at + 1] + row[at + 2] + row[at + 3]
    end
    local last = { "level" .. row[22], i % 9 == 0 and "" or "level" .. row[37], "digit" .. row[65] }
    lines[i] = table.concat(cells, ",") .. "," .. table.concat(last, ",")
  end
  files.write(path, "a,b,c,d,e,f,g,h,i,j,k,l,m,n,digit\n" .. table.concat(lines, "\n"))
end

-- CIFAR-10's format: a label, and three planes of 32 by 32.
local function write_images(folder, rows)
  local bytes = {}
  for i, row in ipairs(rows) do
    bytes[#bytes + 1] = string.char(row[65])
    for plane = 1, 3 do
      for y = 0, SIDE - 1 do
        local line = {}
        for x = 1, SIDE do
          line[x] = string.char(row[y * SIDE + x] * 12 + (i * plane * 7 + x * y) % 60):rep(4)
        end
        bytes[#bytes + 1] = table.concat(line):rep(4)
      end
    end
  end
  files.make_folder(folder)
  files.write(folder .. "/data_batch_1.bin", table.concat(bytes))
end

-- A node for each inked pixel, labelled by its place and joined to the inked pixels beside it.
local function write_graphs(folder, rows)
  local parts = { A = {}, graph_indicator = {}, graph_labels = {}, node_labels = {} }
  for graph, row in ipairs(rows) do
    local node_at = {}
    parts.graph_labels[graph] = row[65]
    for place = 1, SIDE * SIDE do
      if row[place] >= INK then
        local node = #parts.node_labels + 1
        node_at[place], parts.node_labels[node], parts.graph_indicator[node] = node, place, graph
        for _, before in ipairs({ place - SIDE, place - 1 }) do
          local other = node_at[before]
          parts.A[#parts.A + 1] = other and ("%d, %d\n%d, %d"):format(node, other, other, node)
        end
      end
    end
  end
  files.make_folder(folder)
  for name, lines in pairs(parts) do
    files.write(("%s/DIGITS_%s.txt"):format(folder, name), table.concat(lines, "\n"))
  end
end

function sets.paths(folder)
  return { table = folder .. "/table.csv", image = folder .. "/images", graph = folder .. "/graphs" }
end

-- Writes the first `count` digits in each form, and returns the paths.
function sets.write(folder, count)
  local rows, paths = digits(count or math.huge), sets.paths(folder)
  write_table(paths.table, rows)
  write_images(paths.image, rows)
  write_graphs(paths.graph, rows)
  return paths
end

return sets
