-- Making and reading small sets of sounds, for the specs.
local config = require("halfmoon.train.config")
local data = require("halfmoon.data")
local ffi = require("ffi")
local folder_of = require("tests.data.images").folder
local hm = require("halfmoon")
local support = require("tests.support")
local wav = require("halfmoon.util.wav")

ffi.cdef([[
  typedef struct { int64_t frames; int rate, channels, format, sections, seekable; } sound_info;
  void *sf_open(const char *, int, sound_info *);
  int64_t sf_writef_float(void *, const float *, int64_t);
  int sf_close(void *);
]])
local sndfile, WRITE = ffi.load("libsndfile.so.1"), 0x20

local sounds = {}

-- libsndfile's numbers for a container and its encoding.
-- stylua: ignore
sounds.FORMATS = {
  ["8.wav"] = 0x10005, ["16.wav"] = 0x10002, ["24.wav"] = 0x130003, ["32.wav"] = 0x10004,
  ["float.wav"] = 0x10006, ["mu-law.wav"] = 0x10010, ["16.flac"] = 0x170002, ["24.flac"] = 0x170003,
  ["16.aiff"] = 0x20002, ["opus.ogg"] = 0x200064, ["vorbis.ogg"] = 0x200060, ["layer-3.mp3"] = 0x230082,
}

function sounds.tone(hertz, seconds, rate)
  return (hm.arange(0, math.floor(seconds * rate + 0.5) - 1) * hertz % rate * (2 * math.pi / rate)):sin()
    * 0.25
end

-- The bytes of a file of samples [N, channels].
function sounds.encode(kind, samples, rate)
  local path, values = support.temporary_folder() .. "/sound", ffi.new("float[?]", samples:numel())
  for i, value in ipairs(samples:flatten():tolist()) do
    values[i - 1] = value
  end
  local file =
    sndfile.sf_open(path, WRITE, ffi.new("sound_info", 0, rate, samples:size(2), sounds.FORMATS[kind]))
  assert(file ~= nil, kind)
  sndfile.sf_writef_float(file, values, #samples)
  sndfile.sf_close(file)
  return support.read(path)
end

function sounds.wav(samples, rate)
  return wav((samples * 32768):round():tolist(), rate or 16000)
end

-- A new folder of the files in `contents`, by path. A number stands for a short tone of that frequency.
function sounds.folder(contents)
  local written = {}
  for name, content in pairs(contents) do
    written[name] = type(content) == "number" and sounds.wav(sounds.tone(content, 0.1, 16000)) or content
  end
  return folder_of(written)
end

-- Returns the source, all its rows, and its views.
function sounds.read(dataset, set, given)
  given = given or {}
  given.dataset, given.set = dataset, set
  local choice = config.resolve(given).data
  local source = data.read(choice, true)
  return source,
    source.encode(hm.arange(#source.labels), choice.options),
    choice.modality.views(choice.options)
end

-- Rows whose first is this file, and the views.
function sounds.one(bytes, set)
  return select(2, sounds.read(sounds.folder({ ["a/1.wav"] = bytes, ["b/1.wav"] = 100 }), set))
end

-- Each row as "class:file"; "?" is no class, and "!" marks the test part.
function sounds.summary(...)
  local source = sounds.read(...)
  local rows = source.describe(hm.arange(#source.labels))
  for row, label in ipairs(source.labels:tolist()) do
    rows[row] = ("%s:%s"):format(source.classes[label] or "?", rows[row]:match("([^/]*)%.%w+$"))
  end
  for _, row in ipairs(source.test_rows and source.test_rows:tolist() or {}) do
    rows[row] = rows[row] .. "!"
  end
  return table.concat(rows, " "), source
end

return sounds
