-- Writes what match_pretrained.py compares: pretrained_step.lua MODEL CASE.safetensors OUT.safetensors
local hm = require("halfmoon")
local step = require("tests.pretrained.step")

hm.configure({ device = "cpu", precision = "f32", threads = 1 })
hm.save(arg[3], step(arg[1], (hm.load(arg[2]))))
