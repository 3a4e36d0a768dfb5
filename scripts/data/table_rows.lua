-- Encoded rows of a table, and their swap-noise views.
local joining = require("halfmoon.engine.tensor.shape")
local ops = require("halfmoon.engine.ops")
local random = require("halfmoon.engine.random")

---@class hm.EncodedRows: hm.Rows, hm.TableRows
local Rows = {}
Rows.__index = Rows

---@param fields hm.TableRows
---@return hm.EncodedRows
function Rows.new(fields)
  return setmetatable(fields, Rows) --[[@as hm.EncodedRows]]
end

---@param rows hm.EncodedRows
---@param change fun(field: hm.Tensor, name: string): hm.Tensor
---@return hm.EncodedRows
local function map(rows, change)
  return Rows.new({
    numbers = change(rows.numbers, "numbers"),
    missing = rows.missing and change(rows.missing, "missing"),
    codes = change(rows.codes, "codes"),
  })
end

---@param device hm.Device
---@return hm.EncodedRows
function Rows:resident(device)
  return map(self, function(field)
    return field:to(device)
  end)
end

---@return integer
function Rows:count()
  return self.numbers:size(1)
end

---@param first integer
---@param count integer
---@return hm.EncodedRows
function Rows:narrow(first, count)
  return map(self, function(field)
    return field:narrow(1, first, count)
  end)
end

---@param index hm.Tensor
---@return hm.EncodedRows
function Rows:select(index)
  return map(self, function(field)
    return field:index_select(1, index)
  end)
end

---@param list hm.EncodedRows[]
---@return hm.EncodedRows
function Rows.join(list)
  return map(list[1], function(_, name)
    local fields = {}
    for i, rows in ipairs(list) do
      fields[i] = rows[name]
    end
    return joining.cat(fields)
  end)
end

---The rows at `index`, with each cell taken from a random row of its column with chance p.
---@param index hm.Tensor
---@param p number
---@return hm.EncodedRows
function Rows:swap(index, p)
  if p == 0 then
    return self:select(index)
  end
  -- A number and its missing flag share a draw, so that they come from the same row.
  local key, step, for_numbers = random.next_draw()
  local for_codes = select(3, random.next_draw())
  return map(self, function(field, name)
    return ops.swap_noise(field, index, key, step, name == "codes" and for_codes or for_numbers, 0, p)
  end)
end

return Rows
