-- The engine's texts: their views, n-grams and word pieces.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local settings = require("halfmoon.engine.settings")

---B texts, one after another, on the host.
---@class hm.TextTensors
---@field bytes hm.Tensor [N], UTF-8
---@field starts hm.Tensor [B + 1], each text's first byte

---@class hm.Spelling
---@field lower_case boolean
---@field strip_accents boolean
---@field split_ideographs boolean

local text = {}

---@param texts hm.TextTensors
---@return ffi.cdata*
local function borrowed(texts)
  local struct = ffi.new("hm_packed", { handles.pointer(texts.bytes), (handles.pointer(texts.starts)) })
  return struct
end

---@param make function of the engine, whose last argument receives the sequences
---@param ... any
---@return hm.Tensor items
---@return hm.Tensor starts
local function packed(make, ...)
  ---@type any, any[], integer
  local result, arguments, count = ffi.new("hm_packed"), { ... }, select("#", ...) + 1
  arguments[count] = result
  errors.check(make(unpack(arguments, 1, count)))
  return handles.result(result.items), handles.result(result.starts)
end

---@param strings string[]
---@return hm.TextTensors
function text.pack(strings)
  local starts = { 1 }
  for i, next_text in ipairs(strings) do
    errors.expect("a text", next_text, "string")
    starts[i + 1] = starts[i] + #next_text
  end
  local bytes = table.concat(strings)
  return {
    bytes = handles.own(C.hm_byte_tensor(bytes, #bytes)),
    starts = settings.on_host(constructors.tensor, starts, "i32"),
  }
end

---@param texts hm.TextTensors
---@return string[]
function text.strings(texts)
  local strings, struct, size = {}, borrowed(texts), ffi.new("size_t[1]")
  for i = 1, #texts.starts - 1 do
    local start = errors.check(C.hm_texts_get(struct, i, size))
    strings[i] = ffi.string(start, size[0])
  end
  return strings
end

---@param texts hm.TextTensors
---@param translations? hm.TextTensors
---@param index hm.Tensor
---@param ... number the chances of dropping, masking and swapping, then the stream; 0 by default
---@return hm.TextTensors
function text.view(texts, translations, index, ...)
  local on_host, view = handles.on_host(index), ffi.new("hm_text_view", { ... })
  local others = translations and borrowed(translations)
  local bytes, starts = packed(C.hm_texts_view, borrowed(texts), others, handles.pointer(on_host), view)
  return { bytes = bytes, starts = starts }
end

---@param texts hm.TextTensors
---@param order integer
---@param buckets integer
---@return hm.Tensor ids
---@return hm.Tensor starts
function text.ngrams(texts, order, buckets)
  return packed(C.hm_texts_ngrams, borrowed(texts), order, buckets)
end

---A model's state cannot hold a C object, so it keeps the vocabulary and this keeps the last tokeniser.
local last = {}

---@param vocabulary string
---@param spelling hm.Spelling
---@return ffi.cdata*? tokeniser nil after a failure
local function tokeniser(vocabulary, spelling)
  local struct = ffi.new("hm_spelling", spelling)
  local flags = ffi.string(struct, ffi.sizeof(struct))
  if last.vocabulary ~= vocabulary or last.flags ~= flags then
    local handle = C.hm_wordpiece_new(vocabulary, #vocabulary, struct)
    if handle == nil then
      return nil
    end
    last = { vocabulary = vocabulary, flags = flags, handle = ffi.gc(handle, C.hm_wordpiece_release) }
  end
  return last.handle
end

---@param vocabulary string the text of a vocab.txt
---@param spelling hm.Spelling
---@return integer? count
---@return string? problem
function text.count_pieces(vocabulary, spelling)
  local handle = tokeniser(vocabulary, spelling)
  return handle and C.hm_wordpiece_count(handle), not handle and ffi.string(C.hm_error()) or nil
end

---@param texts hm.TextTensors
---@param vocabulary string the text of a vocab.txt
---@param spelling hm.Spelling
---@param longest integer
---@return hm.Tensor ids lines of the vocabulary, from 1
---@return hm.Tensor starts
function text.pieces(texts, vocabulary, spelling, longest)
  return packed(
    C.hm_wordpiece_encode,
    errors.check(tokeniser(vocabulary, spelling) or false),
    borrowed(texts),
    longest
  )
end

return text
