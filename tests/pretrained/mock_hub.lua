-- A hub on loopback that serves one folder: mock_hub.lua FOLDER LOG. It prints its port, and writes a line to
-- LOG for each request. Weights are redirected to a second port, as the real hub sends them to another host.
-- The model's name chooses a misbehaviour.
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local socket = require("socket")

local COMMIT, IDLE_SECONDS = ("c"):rep(40), 300
local front, store = assert(socket.bind("127.0.0.1", 0)), assert(socket.bind("127.0.0.1", 0))
local function port(server)
  return (select(2, server:getsockname()))
end

local function answer(server, path, asked)
  local model, file = path:match("^/owner/([^/]+)/resolve/[^/]+/([^/]+)$")
  if
    model == "absent" or model == "private" and server == front and asked.authorization ~= "Bearer made-up"
  then
    return 401, {}
  elseif model == "renamed" then
    return 307, { Location = (path:gsub("renamed", "private")) }
  elseif host.inspect(arg[1] .. "/" .. file) ~= "file" then
    return 404, { ["X-Error-Code"] = "EntryNotFound" }
  end
  local body, headers = files.read(arg[1] .. "/" .. file), { ["X-Repo-Commit"] = COMMIT }
  if server == front and file == "model.safetensors" then
    headers.Location = ("http://127.0.0.1:%d%s"):format(port(store), path)
    headers["X-Linked-Size"], headers["X-Linked-Etag"] = #body, '"' .. files.digest(body) .. '"'
    return 302, headers
  elseif server == front then
    return 200, headers, body
  elseif model == "corrupt" then
    return 200, headers, body:reverse()
  elseif model == "unranged" and asked.range then
    return 200, headers, body
  end
  local from = tonumber((asked.range or ""):match("%d+"))
  headers["Content-Range"] = from and ("bytes %d-%d/%d"):format(from, #body - 1, #body)
  local is_cut = model == "flaky" or model == "unranged" and not host.inspect(arg[2] .. ".cut")
  if is_cut then
    files.write(arg[2] .. ".cut", "")
  end
  return from and 206 or 200, headers, body:sub((from or 0) + 1), is_cut and 4000 or nil
end

local function serve(server)
  local client, asked = server:accept(), {}
  local method, path = client:receive():match("^(%u+) (%S+)")
  for line in
    function()
      return client:receive():match(".+")
    end
  do
    asked[line:match("^[^:]*"):lower()] = line:match(": (.*)")
  end
  if path == "/stop" then
    return false
  end
  local log = assert(io.open(arg[2], "a"))
  local side = server == front and "front" or "store"
  log:write(("%s %s %s %s %s\n"):format(side, method, path, asked.range or "-", asked.authorization or "-"))
  log:close()
  local status, headers, body, most = answer(server, path, asked)
  local lines = { ("HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %d"):format(status, #(body or "")) }
  for name, value in pairs(headers) do
    lines[#lines + 1] = name .. ": " .. value
  end
  client:send(table.concat(lines, "\r\n") .. "\r\n\r\n" .. (method == "GET" and body or ""):sub(1, most))
  client:close()
  return true
end

print(port(front))
io.stdout:flush()
repeat
  local ready = socket.select({ front, store }, nil, IDLE_SECONDS)[1]
until not (ready and serve(ready))
