-- A batch of texts. They stay on the host as UTF-8, and each model cuts them into its own tokens.
local constructors = require("halfmoon.engine.constructors")
local engine = require("halfmoon.engine.text")
local errors = require("halfmoon.engine.errors")
local joining = require("halfmoon.engine.tensor.shape")
local random = require("halfmoon.engine.random")
local settings = require("halfmoon.engine.settings")

local BYTES_AT_ONCE = 2 ^ 14

---@class hm.Texts: hm.Rows, hm.TextTensors
---@field translations? hm.TextTensors equally many for each text; some may be empty
local Texts = {}
Texts.__index = Texts

---@param fields hm.TextTensors
---@param translations? hm.TextTensors
---@return hm.Texts
function Texts.new(fields, translations)
  local self = setmetatable(fields, Texts) --[[@as hm.Texts]]
  self.translations = translations
  self.at_once = math.max(1, math.floor(BYTES_AT_ONCE * self:count() / (#self.bytes + 8 * #self.starts)))
  return self
end

---@param strings string[]
---@return hm.Texts
function Texts.of(strings)
  return Texts.new(engine.pack(strings))
end

---@param name string a model's
---@param input table
function Texts.expect(name, input)
  if not input.texts then
    errors.wrong_call("the model '%s' is for text; data.modality=text reads a table as text", name)
  end
end

---@return integer
function Texts:count()
  return #self.starts - 1
end

---@return string[]
function Texts:strings()
  return engine.strings(self)
end

---@param order integer
---@param buckets integer
---@return hm.Tensor ids [M], each text's different n-grams
---@return hm.Tensor starts [B + 1]
function Texts:ngrams(order, buckets)
  return engine.ngrams(self, order, buckets)
end

---The texts at `index`, without translations.
---@param index hm.Tensor
---@return hm.Texts
function Texts:plain(index)
  return Texts.new(engine.view(self, nil, index))
end

---@param index hm.Tensor
---@return hm.Texts
function Texts:select(index)
  local texts = self:plain(index)
  if self.translations and #index > 0 then
    local each = (#self.translations.starts - 1) / self:count()
    local places = (index:unsqueeze(2) - 1) * each + settings.on_host(constructors.arange, each)
    texts.translations = engine.view(self.translations, nil, places:flatten())
  end
  return texts
end

---@param first integer
---@param count integer
---@return hm.Texts
function Texts:narrow(first, count)
  return self:select(settings.on_host(constructors.arange, first, first + count - 1))
end

---@param list hm.Texts[]
---@return hm.Texts
function Texts.join(list)
  local bytes, starts, before = {}, { list[1].starts:narrow(1, 1, 1) }, 0
  for i, texts in ipairs(list) do
    bytes[i], starts[i + 1] = texts.bytes, texts.starts:narrow(1, 2, texts:count()) + before
    before = before + #texts.bytes
  end
  return Texts.new({ bytes = joining.cat(bytes), starts = joining.cat(starts) })
end

---The texts at `index`, with each word dropped, masked and swapped by these chances.
---@param index hm.Tensor
---@param chances number[]
---@param translate boolean whether a text that has translations is replaced by one instead
---@return hm.Texts
function Texts:augment(index, chances, translate)
  local translations, drop, mask, swap = translate and self.translations or nil, unpack(chances)
  return Texts.new(engine.view(self, translations, index, drop, mask, swap, random.next_draw()))
end

---What a user's view returned, as a batch that can stand for this one.
---@param changed any
---@return hm.Texts? batch
---@return string? wanted what it should have been
function Texts:accept(changed)
  local is_batch, is_list = getmetatable(changed) == Texts, type(changed) == "table"
  for _, item in ipairs(is_list and changed or {}) do
    is_list = is_list and type(item) == "string"
  end
  if not is_list or (is_batch and changed:count() or #changed) ~= self:count() then
    return nil, ("%d texts, as a batch or a list of strings"):format(self:count())
  end
  return is_batch and changed or Texts.of(changed)
end

return Texts
