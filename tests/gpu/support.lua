-- What the specs of the GPU share. They run on a real one, or on the emulation in tests/emulation.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local options = require("halfmoon.util.options")
local sets = require("tests.gpu.sets")
local support = require("tests.support")

local gpu = { is_present = C.hm_device_available(C.HM_CUDA) }

-- The emulated machine's counters, as in tests/emulation/machine.h.
if gpu.is_present and ffi.string(C.hm_device_describe(C.HM_CUDA)):find("^emulated") then
  ffi.cdef("struct { double launches, waits; } hm_emulated;")
  gpu.module = ffi.load(os.getenv("HALFMOON_CUDA_MODULE"))
  gpu.machine = gpu.module.hm_emulated
end

local paths

-- The options of a very small run.
function gpu.options(modality, changes)
  paths = paths or sets.write(support.temporary_folder(), 100)
  local set = { batch = 6, unlabelled_batch = 8, evaluations = 1, lr = 1e-3 }
  set["data.size"] = modality == "image" and 8 or nil
  local usual = { dataset = paths[modality], labels = 20, steps = 3, device = "cuda", precision = "f32" }
  local given = options.merge(usual, { threads = 1, quiet = true }, changes)
  given.set = options.merge(set, given.set)
  return given
end

return gpu
