std = "luajit"
max_line_length = 110
self = false -- a hook need not use its `self`
ignore = { "581" } -- `not (x > 0)` is how a check also catches NaN

files["tests"] = { std = "+busted" }
files["**/*.d.lua"] = { ignore = { "221" } } -- declarations have no values
