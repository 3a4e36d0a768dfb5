-- Four ways to learn digits from 50 labels. `make demo` runs this.
local hm = require("halfmoon")

local methods = "supervised,fixmatch,fixmatch:gtr,dast"
print(("$ halfmoon compare --dataset digits --labels 50 --method %s\n"):format(methods))
print(hm.format(hm.compare({ dataset = "digits", labels = 50, method = methods, fresh = true })))
