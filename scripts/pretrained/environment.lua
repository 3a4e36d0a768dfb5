-- The environment variables of the Hugging Face clients, with their meanings and order of precedence.
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")

local environment = {}
local TRUE = { ["1"] = true, ON = true, YES = true, TRUE = true }

---The value of the first of these variables that is not empty.
---@param ... string
---@return string?
local function first(...)
  for _, name in ipairs({ ... }) do
    if (os.getenv(name) or "") ~= "" then
      return os.getenv(name)
    end
  end
  return nil
end

---@param ... string
---@return boolean
local function is_on(...)
  return TRUE[(first(...) or ""):upper()] or false
end

---With "~" and variables expanded.
---@param ... string
---@return string?
local function path(...)
  local value = first(...)
  return value
    and (value:gsub("^~%f[/%z]", "$HOME"):gsub("%${([%w_]+)}", os.getenv):gsub("%$([%w_]+)", os.getenv))
end

---@return string
local function home()
  return path("HF_HOME") or files.caches() .. "/huggingface"
end

---@return table<string, any>
function environment.read()
  return {
    cache = path("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE") or home() .. "/hub",
    endpoint = (first("HF_ENDPOINT") or "https://huggingface.co"):gsub("/+$", ""),
    offline = is_on("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"),
    quiet = is_on("HF_HUB_DISABLE_PROGRESS_BARS"),
    header_timeout = math.max(tonumber(first("HF_HUB_ETAG_TIMEOUT")) or 10, 1),
    timeout = math.max(tonumber(first("HF_HUB_DOWNLOAD_TIMEOUT")) or 10, 1),
  }
end

---@return string?
function environment.token()
  if is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") then
    return nil
  end
  local file = path("HF_TOKEN_PATH") or home() .. "/token"
  local text = first("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")
    or host.inspect(file) == "file" and files.read(file)
  local token = (text or ""):match("^%s*(.-)%s*$")
  if token:find("[^!-~]") then
    errors.raise("the token in HF_TOKEN or %s must be one word of ASCII", file)
  end
  return token ~= "" and token or nil
end

return environment
