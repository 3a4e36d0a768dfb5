-- Tensors as text: aligned columns, with the middle of a long dimension left out.
local handles = require("halfmoon.engine.handles")

local EDGE, LONGEST_WHOLE = 3, 10

---The corners of a tensor as nested lists, with false where elements are left out.
---@param tensor hm.Tensor
---@param longest integer the largest size shown whole
---@param numbers number[] collects every value shown
local function corners(tensor, longest, numbers)
  if tensor:dim() == 0 then
    numbers[#numbers + 1] = tensor:item()
    return numbers[#numbers]
  end
  local size, list = tensor:size(1), {}
  for i = 1, size <= longest and size or 2 * EDGE + 1 do
    local index = (size <= longest or i <= EDGE) and i or size - (2 * EDGE + 1) + i
    list[i] = (size <= longest or i ~= EDGE + 1) and corners(tensor:select(1, index), longest, numbers)
  end
  return list
end

---One format for all the numbers, so that their points line up.
---@param numbers number[]
---@return fun(value: number): string
local function formatter(numbers)
  local whole, largest = true, 0
  for _, value in ipairs(numbers) do
    if math.abs(value) < math.huge then
      whole, largest = whole and value % 1 == 0, math.max(largest, math.abs(value))
    end
  end
  local style = whole and largest < 1e10 and "%.0f" or (largest >= 1e6 or largest < 1e-3) and "%.4e" or "%.4f"
  local width = 0
  for _, value in ipairs(numbers) do
    width = math.max(width, #style:format(value))
  end
  return function(value)
    return ("%" .. width .. "s"):format(style:format(value))
  end
end

local function render(item, depth, dims, format)
  if type(item) ~= "table" then
    return item and format(item) or "..."
  end
  local parts = {}
  for i, child in ipairs(item) do
    parts[i] = render(child, depth + 1, dims, format)
  end
  local gap = depth == dims and ", " or "," .. ("\n"):rep(math.min(dims - depth, 2)) .. (" "):rep(depth)
  return "[" .. table.concat(parts, gap) .. "]"
end

---@param tensor hm.Tensor
---@return string
return function(tensor)
  if not handles.is_live(tensor) then
    return "a freed tensor (use :detach() to keep one)"
  end
  local about = ("%s %s%s"):format(
    tensor.dtype,
    tensor:shape_text(),
    tensor.requires_grad and " with grad" or ""
  )
  if tensor:numel() == 0 then
    return "[]  (" .. about .. ")"
  end
  local numbers, dims = {}, tensor:dim()
  local shown = corners(tensor:detach(), tensor:numel() > 200 and 2 * EDGE or LONGEST_WHOLE, numbers)
  return ("%s%s(%s)"):format(render(shown, 1, dims, formatter(numbers)), dims > 1 and "\n" or "  ", about)
end
