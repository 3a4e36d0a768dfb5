-- A table of numbers that a descriptor's `build` makes. It is the same under every seed.
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local random = require("halfmoon.engine.random")
local Rows = require("halfmoon.data.table_rows")
local statistics = require("halfmoon.engine.statistics")

local MOST_CLASSES, SHOWN_COLUMNS = 5000, 32

local function describe(value)
  return handles.is_tensor(value) and "shape " .. value:shape_text() or type(value)
end

---@param choice hm.DataChoice
---@return hm.Tensor x
---@return hm.Tensor y
---@return string[] classes
local function build(choice)
  local hook = choice.descriptor.build
  local function expect(holds, format, ...)
    if not holds then
      error(("%s: data set '%s', build: " .. format):format(errors.end_of(hook), choice.name, ...), 0)
    end
  end
  local x, y, given = random.with(0, "data set", 0, errors.call_hook, hook, choice.options)
  local is_matrix = handles.is_tensor(x) and x:dim() == 2 and x:numel() > 0
  expect(is_matrix, "the first result must have shape [rows, columns], got %s", describe(x))
  expect(
    handles.is_tensor(y) and y:has_shape({ #x }),
    "the labels must have shape [%d], got %s",
    #x,
    describe(y)
  )
  expect(x:isfinite():all():item() == 1, "the numbers must be finite")
  local whole = y:eq(y:float():round():clamp(0, MOST_CLASSES)):all():item() == 1
  expect(whole, "labels must be whole numbers from 1 to %d, or 0 for none", MOST_CLASSES)
  local classes = {}
  for class, size in ipairs(y:int():bincount(2):tolist()) do
    expect(size > 0, "class %d has no rows (classes count from 1, and 0 means no label)", class)
    classes[class] = tostring(type(given) == "table" and given[class] or class)
  end
  return constructors.tensor(x, "f32"), constructors.tensor(y, "i32"), classes
end

---@param choice hm.DataChoice
---@return hm.Source
return function(choice)
  local x, y, classes = build(choice)
  return {
    name = choice.name,
    labels = y,
    classes = classes,
    metric = #classes == 2 and "auroc" or "accuracy",
    notes = {},
    remarks = {},
    digest = statistics.digest({ x, y }),
    describe = function(rows)
      local texts = x[rows]:narrow(2, 1, math.min(x:size(2), SHOWN_COLUMNS)):tolist()
      for i, cells in ipairs(texts) do
        texts[i] = ("%.4g, "):rep(#cells):format(unpack(cells)):sub(1, -3)
      end
      return texts
    end,
    encode = function(training, chosen)
      local spread = x[training]:std(1, false)
      local numbers = ((x - x[training]:mean(1)) / spread:where(spread, 1)):clamp(-chosen.clip, chosen.clip)
      local input = { numeric = x:size(2), categorical = 0, vocabulary = 0, missing = false }
      return Rows.new({ numbers = numbers, codes = constructors.zeros(#x, 0, "i32") }), input
    end,
  }
end
