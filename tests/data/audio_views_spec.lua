-- Spectrograms against their definition, and what each view does to a tone.
local bundles = require("halfmoon.engine.bundle")
local Clips = require("halfmoon.engine.clips")
local hm = require("halfmoon")
local options = require("halfmoon.util.options")
local sounds = require("tests.data.sounds")
local support = require("tests.support")

local RATE, BANDS = 16000, 64
local DRAW = { shift = 1, speed = 2, pitch = 3, gain = 4, time_mask = 5, band_mask = 7, equaliser = 9 }
local WINDOW = { samples = RATE, frames = 100, range = 60 }

local function mel_edge(place, bands, top)
  return 700 * (10 ^ (place / (bands + 1) * math.log10(1 + top / 700)) - 1)
end

local function load(samples, held_bytes)
  local folder = sounds.folder({ ["a.wav"] = sounds.wav(samples) })
  local file = { bundle = bundles.open(folder), index = 1 }
  return Clips.load({ file }, { rate = RATE, bands = BANDS, held_bytes = held_bytes or 1e9 })
end

-- The view with one change at the top of its range.
local function view(clips, form, name, amount)
  local draws = hm.full({ 1, Clips.DRAWS }, 0.5)
  draws[{ 1, DRAW[name] }] = 1
  return clips:view(form, hm.arange(1), draws, options.merge(WINDOW, { [name] = amount }))[1]
end

describe("a log-mel spectrogram", function()
  it("is that of a plain Fourier sum", function()
    local count, size, hop, bands = 1600, 512, 160, 12
    local samples = ((hm.rand(count) - 0.5) * hm.linspace(0, 0.1, count) + sounds.tone(700, 0.1, RATE))
    samples = (samples * 32768):round() / 32768
    local padded, taps = hm.cat({ hm.zeros(size / 2), samples, hm.zeros(size / 2) }), hm.arange(0, size - 1)
    local frames, bins = {}, hm.arange(0, size / 2)
    for k = 0, count / hop do
      frames[k + 1] = padded:narrow(1, k * hop + 1, size) * (taps * (math.pi / size)):sin():square()
    end
    local angles = taps:unsqueeze(2) * bins % size * (2 * math.pi / size)
    local power = hm.stack(frames):mm(angles:cos()):square() + hm.stack(frames):mm(angles:sin()):square()
    local filters, hertz = {}, bins * (RATE / size)
    for b = 1, bands do
      local low, peak, high =
        mel_edge(b - 1, bands, 8000), mel_edge(b, bands, 8000), mel_edge(b + 1, bands, 8000)
      filters[b] = ((hertz - low) / (peak - low)):minimum((high - hertz) / (high - peak)):clamp(0)
    end
    local mel = power:mm(hm.stack(filters):t())
    local between = (mel:narrow(1, 1, 10) + mel:narrow(1, 2, 10)) / 2 -- a view's frame spans two of these
    local expected = 1 + (between / mel:max() + 1e-6):log() * (10 / math.log(10) / 30)
    support.close(
      sounds.one(sounds.wav(samples), { "data.bands=12", "data.frames=10" }).mel[1],
      expected,
      1e-4
    )
  end)

  it("ends at the highest frequency that the files can hold", function()
    local bytes = sounds.wav(sounds.tone(mel_edge(20, 32, 4000), 0.2, 8000), 8000)
    local _, rows = sounds.read(sounds.folder({ ["a/1.wav"] = bytes, ["b/1.wav"] = bytes }))
    assert.equal(20, rows.mel[1][16]:argmax():item())
  end)
end)

describe("of half a second's tone,", function()
  local hertz = mel_edge(20, BANDS, 8000)
  local clips = load(sounds.tone(hertz, 0.5, RATE))

  -- Where it starts and how long it lasts, in seconds, and its frequency: from each form.
  local function expect(name, amount, start, seconds, frequency)
    local wave, mel = view(clips, "wave", name, amount), view(clips, "mel", name, amount)
    for _, on in ipairs({ wave:abs():reshape(100, -1):amax(2):gt(0.12), mel:amax(2):gt(0.8) }) do
      support.close({ on:float():argmax():item() / 100, on:sum():item() / 100 }, { start, seconds }, 0.035)
    end
    local middle = wave:narrow(1, (start + 0.05) * RATE, 0.15 * RATE):gt(0)
    local crossings = middle:narrow(1, 2, #middle - 1):ne(middle:narrow(1, 1, #middle - 1)):sum():item()
    support.close(crossings / 0.3, frequency, 0.02)
    support.close(mel_edge(mel:mean(1):argmax():item(), BANDS, 8000), frequency, 0.04)
  end

  it("speed changes the length alone, pitch the frequency, and shift the start", function()
    expect("gain", 0, 0.25, 0.5, hertz)
    expect("speed", 1, 0.375, 0.25, hertz)
    expect("pitch", 7, 0.25, 0.5, hertz * 2 ^ (7 / 12))
    expect("shift", 0.2, 0, 0.4, hertz)
  end)

  it("gain and the equaliser are in decibels", function()
    support.close(view(clips, "wave", "gain", 20), 10 * view(clips, "wave", "gain", 0))
    local plain = view(clips, "mel", "gain", 0)[50][20]
    support.close(view(clips, "mel", "gain", 15)[50][20], plain + 0.5)
    support.close(view(clips, "mel", "equaliser", 30)[50][20], plain + math.cos(math.pi * 19.5 / BANDS))
  end)

  it("a mask covers its share", function()
    local plain = view(clips, "mel", "gain", 0)
    assert.equal(20 * BANDS, view(clips, "mel", "time_mask", 0.2):ne(plain):sum():item())
    assert.equal(100 * 16, view(clips, "mel", "band_mask", 0.25):ne(plain):sum():item())
    assert.equal(0, view(clips, "wave", "time_mask", 0.2):narrow(1, 6401, 3200):abs():sum():item())
  end)

  it("the wave is the same if it is decoded again", function()
    local again = load(sounds.tone(hertz, 0.5, RATE), 0)
    assert.is_true(view(again, "wave", "pitch", 3):equal(view(clips, "wave", "pitch", 3)))
  end)

  it("wrong arguments are refused", function()
    support.fails("no clip 2", clips.view, clips, "mel", hm.arange(2), hm.rand(2, Clips.DRAWS), WINDOW)
    support.fails("draws [B, 11]", clips.view, clips, "mel", hm.arange(1), hm.rand(1, 2), WINDOW)
    support.fails("out of its range", view, clips, "wave", "time_mask", 2)
  end)
end)
