-- HTTP requests, by libcurl. Only what downloads requires this, so others never load it.
local ffi = require("ffi")
local errors = require("halfmoon.engine.errors")

ffi.cdef([[
  typedef struct { int kind; void *easy; union { void *any; int result; }; } curl_message;
  void *curl_easy_init(void), *curl_multi_init(void);
  void curl_easy_cleanup(void *);
  int curl_easy_setopt(void *, int, ...), curl_easy_getinfo(void *, int, ...);
  const char *curl_easy_strerror(int);
  int curl_multi_add_handle(void *, void *), curl_multi_remove_handle(void *, void *);
  int curl_multi_perform(void *, int *), curl_multi_poll(void *, void *, unsigned, int, int *);
  int curl_multi_cleanup(void *);
  curl_message *curl_multi_info_read(void *, int *);
]])
local curl = ffi.load("libcurl.so.4")

-- From curl.h. Of a file, libcurl takes the FILE * that LuaJIT passes.
local OPTIONS = {
  WRITEDATA = 10001,
  URL = 10002,
  USERAGENT = 10018,
  LOW_SPEED_LIMIT = 19,
  LOW_SPEED_TIME = 20,
  HEADERDATA = 10029,
  NOBODY = 44,
  FAILONERROR = 45,
  FOLLOWLOCATION = 52,
  CAINFO = 10065,
  MAXREDIRS = 68,
  CONNECTTIMEOUT = 78,
  HTTPAUTH = 107,
  RESUME_FROM_LARGE = 30116,
  PROTOCOLS = 181,
  XOAUTH2_BEARER = 10220,
}
local RESPONSE_CODE, REDIRECT_URL = 0x200002, 0x10001f
local HTTP, HTTPS, BEARER, HTTP_RETURNED_ERROR, RANGE_ERROR = 1, 2, 64, 22, 33
local FAILED_INIT = 2
local POLL_MILLISECONDS, LONGEST_TIMEOUT = 100, 86400

---@class hm.Request
---@field url string
---@field token? string libcurl does not pass it on to another host, port or protocol
---@field timeout number seconds without a byte
---@field body? file* is appended to, from its present size; without it only the headers are asked for
---@field watch? fun() called as the transfer goes on

---@class hm.Response
---@field status integer
---@field headers table<string, string> by lower-case name
---@field location? string where a request for headers is redirected
---@field problem? string why the transfer did not end well
---@field cannot_resume boolean

---@param easy ffi.cdata*
---@param request hm.Request
---@param headers file*
local function configure(easy, request, headers)
  local timeout = math.min(math.ceil(request.timeout), LONGEST_TIMEOUT)
  for name, value in pairs({
    URL = request.url,
    USERAGENT = "halfmoon",
    PROTOCOLS = request.url:find("^https:") and HTTPS or HTTP + HTTPS,
    CAINFO = os.getenv("SSL_CERT_FILE") or os.getenv("REQUESTS_CA_BUNDLE") or os.getenv("CURL_CA_BUNDLE"),
    XOAUTH2_BEARER = request.token,
    HTTPAUTH = request.token and BEARER,
    CONNECTTIMEOUT = timeout,
    LOW_SPEED_TIME = timeout,
    LOW_SPEED_LIMIT = 1,
    FAILONERROR = request.body and 1,
    HEADERDATA = headers,
    NOBODY = request.body and 0 or 1,
    WRITEDATA = request.body,
    RESUME_FROM_LARGE = request.body and request.body:seek("end"),
    FOLLOWLOCATION = request.body and 1,
    MAXREDIRS = 10,
  }) do
    local code = curl.curl_easy_setopt(
      easy,
      OPTIONS[name],
      type(value) == "number" and ffi.new("int64_t", value) or value
    )
    if code ~= 0 then
      errors.raise("libcurl refused the option %s: %s", name, ffi.string(curl.curl_easy_strerror(code)))
    end
  end
end

---Polls, so that Ctrl-C is heard and libcurl never calls Lua.
---@return integer code
local function transfer(easy, multi, watch)
  local count = ffi.new("int[1]", 1)
  local failure = curl.curl_multi_add_handle(multi, easy)
  while failure == 0 and count[0] > 0 do
    failure = curl.curl_multi_poll(multi, nil, 0, POLL_MILLISECONDS, nil)
      + curl.curl_multi_perform(multi, count)
    errors.poll_interrupt()
    if watch then
      watch()
    end
  end
  local message = curl.curl_multi_info_read(multi, count)
  return message ~= nil and message.result or FAILED_INIT
end

---@param request hm.Request
---@return hm.Response
return function(request)
  local headers, easy, multi = assert(io.tmpfile()), curl.curl_easy_init(), curl.curl_multi_init()
  local function release()
    curl.curl_multi_remove_handle(multi, easy)
    curl.curl_easy_cleanup(easy)
    curl.curl_multi_cleanup(multi)
    headers:close()
  end
  return errors.finally(release, nil, function()
    configure(easy, request, headers)
    local code, status, location =
      transfer(easy, multi, request.watch), ffi.new("long[1]"), ffi.new("char *[1]")
    curl.curl_easy_getinfo(easy, RESPONSE_CODE, status)
    curl.curl_easy_getinfo(easy, REDIRECT_URL, location)
    local response = { status = tonumber(status[0]), headers = {} }
    response.location = location[0] ~= nil and ffi.string(location[0]) or nil
    response.cannot_resume = code == RANGE_ERROR
    response.problem = code == HTTP_RETURNED_ERROR and "the server answered " .. response.status
      or code ~= 0 and ffi.string(curl.curl_easy_strerror(code))
      or nil
    headers:seek("set")
    for name, value in headers:read("*a"):gmatch("\n([%w-]+): *([^\r\n]*)") do
      response.headers[name:lower()] = value
    end
    return response
  end)
end
