-- Sounds as a modality: loading the clips, choosing the window, and the views.
local bundles = require("halfmoon.engine.bundle")
local Clips = require("halfmoon.engine.clips")
local constructors = require("halfmoon.engine.constructors")
local copy_notes = require("halfmoon.data.copy_notes")
local files = require("halfmoon.engine.files")
local list_clips = require("halfmoon.data.audio_listing")
local options = require("halfmoon.util.options")
local statistics = require("halfmoon.engine.statistics")
local Stored = require("halfmoon.data.audio_rows")

local HELD_BYTES = 2 ^ 30
local SHORTEST_WINDOW, LONGEST_DEFAULT_WINDOW = 0.1, 10 -- seconds
local LEAST_DEFAULT_FRAMES, MOST_DEFAULT_FRAMES = 32, 64

local modality = {
  model = "mel-cnn",
  epoch = 256,
  defaults = {
    epochs = 6,
    batch = 16,
    unlabelled_batch = 48,
    optimiser = "sgd",
    lr = 0.05,
    weight_decay = 5e-3,
    schedule = "cosine",
    evaluations = 8,
    ["rule.threshold"] = 0.8,
    ["method.apart"] = true,
    ["method.pairs"] = "views",
  },
  options = {
    metadata = "", -- a table among the sounds
    fold = "", -- the test part; by default the last
    max_validation = 2000, -- rows
    rate = 16000,
    seconds = 0, -- the window; 0 takes it from the clips
    frames = 0, -- of a spectrogram; 0 takes it from the window
    bands = 32,
    range = 60, -- dB
    shift = 0.2, -- a share of the window
    gain = 10, -- dB
    pitch = 2, -- semitones
    speed = 0.3,
    equaliser = 6, -- dB
    time_mask = 0.25,
    band_mask = 0.2,
    weak = 0.5, -- its share of the strong view's ranges
  },
  limits = {
    max_validation = { 1, whole = true },
    rate = { 4000, 96000, whole = true },
    seconds = { 0, 120 },
    frames = { 0, 4096, whole = true },
    bands = { 8, 128, whole = true },
    range = { 10, 200 },
    shift = { 0, 1 },
    gain = { 0, 60 },
    pitch = { 0, 12 },
    speed = { 0, 1 },
    equaliser = { 0, 60 },
    time_mask = { 0, 1 },
    band_mask = { 0, 1 },
    weak = { 0, 1 },
  },
}

---@param chosen table<string, any>
---@return table<string, fun(rows: hm.StoredSounds, index: hm.Tensor): hm.SoundBatch>
function modality.views(chosen)
  local weak, strong = {}, { time_mask = chosen.time_mask, band_mask = chosen.band_mask }
  for _, name in ipairs(options.list("shift, gain, pitch, speed, equaliser")) do
    weak[name], strong[name] = chosen.weak * chosen[name], chosen[name]
  end
  local function view(how)
    return function(rows, index)
      return rows:select(index):view(how)
    end
  end
  return { plain = view(nil), weak = view(weak), strong = view(strong), tta = view(weak) }
end

---@param clips hm.Clips
---@param count integer
---@return number seconds a window that holds nine clips in ten
---@return string digest
local function survey(clips, count)
  local lengths, digests = {}, {}
  for row = 1, count do
    lengths[row], digests[row] = clips:facts(row)
  end
  table.sort(lengths)
  local seconds = math.floor(10 * lengths[math.ceil(0.9 * count)] + 0.5) / 10
  return math.min(math.max(seconds, SHORTEST_WINDOW), LONGEST_DEFAULT_WINDOW), table.concat(digests)
end

---@param chosen table<string, any>
---@param natural_seconds number
---@return table<string, number>
local function window_of(chosen, natural_seconds)
  local seconds = chosen.seconds > 0 and math.max(chosen.seconds, SHORTEST_WINDOW) or natural_seconds
  local frames = math.min(math.max(16 * math.floor(3 * seconds), LEAST_DEFAULT_FRAMES), MOST_DEFAULT_FRAMES)
  return {
    samples = math.floor(seconds * chosen.rate + 0.5),
    frames = chosen.frames > 0 and chosen.frames or frames,
    bands = chosen.bands,
    range = chosen.range,
    rate = chosen.rate,
  }
end

---How this copy differs from the published set, if it does.
---@param descriptor table
---@param found hm.ClipListing
---@return string?
local function difference(descriptor, found)
  if descriptor.rows and #found.files ~= descriptor.rows then
    return ("it has %d clips, and the whole set %d"):format(#found.files, descriptor.rows)
  end
  local is_converted = descriptor.rows
    and not found.files[1].name:find("%." .. (descriptor.format or "wav") .. "$")
  return is_converted and "its clips were converted to another format" or nil
end

---@param choice hm.DataChoice
---@param paths string[]
---@return hm.Source
function modality.read(choice, paths)
  local found, clips = list_clips(choice, paths), nil
  local function loaded(chosen) -- kept for the next run on this source
    if not (clips and clips.rate == chosen.rate and clips.bands == chosen.bands) then
      clips = Clips.load(found.files, { rate = chosen.rate, bands = chosen.bands, held_bytes = HELD_BYTES })
    end
    return clips
  end
  local labels, remarks, differs = found.labels, found.remarks or {}, difference(choice.descriptor, found)
  local seconds, digests = survey(loaded(choice.options), #labels)
  if choice.path then
    local summary = "%s: %d clips (%d labelled, %d set aside for the test), %d classes, in windows of %.3g s"
    remarks[#remarks + 1] = summary:format(
      choice.path,
      #labels,
      labels:bool():sum():item(),
      found.test_rows and #found.test_rows or 0,
      #found.classes,
      window_of(choice.options, seconds).samples / choice.options.rate
    )
  end
  return {
    name = choice.name,
    labels = labels,
    classes = found.classes,
    test_rows = found.test_rows,
    metric = "accuracy",
    notes = copy_notes(choice.name, differs),
    remarks = remarks,
    digest = files.digest(digests .. statistics.digest({ labels, found.test_rows })),
    describe = function(rows)
      local texts = {}
      for i, row in ipairs(rows:tolist()) do
        texts[i] = bundles.readable(found.files[row].name)
      end
      return texts
    end,
    encode = function(_, chosen, wants)
      local window = window_of(chosen, seconds)
      local input = options.merge(window, { standardise = wants and wants.standardise })
      return Stored.new(loaded(chosen), constructors.arange(#labels), window, "cpu"), input
    end,
  }
end

return modality
