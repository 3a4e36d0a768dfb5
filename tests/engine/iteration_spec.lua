local jit_util = require("jit.util")

it("keeps table loops away from the built-in next, which LuaJIT can miscompile", function()
  local step, visited = pairs({}), {}
  assert.equal(next, step)
  assert.is_nil(jit_util.funcinfo(next).ffid)
  for key, value in pairs({ 5, a = 6 }) do
    visited[key] = value
  end
  assert.same({ 5, a = 6 }, visited)
  assert.equal(1, select("#", next({})))
end)
