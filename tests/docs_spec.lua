-- Runs the examples of each page in order, in a folder of its own. A Lua block that starts with
-- `-- NAME.lua` is saved as that file; any other is a script. Of a shell block, halfmoon's commands run.
local host = require("halfmoon.host")
local support = require("tests.support")

local pages = { "README.md" }
for _, name in ipairs(host.list_folder("docs")) do
  pages[#pages + 1] = name:find("%.md$") and "docs/" .. name or nil
end

local function shortened(words)
  local shorter = { run = "--steps 30", compare = "--steps 30 --seeds 2", bench = "--seconds 0" }
  return support.words(shorter[words[1]] or "", words) -- of a repeated option, the last counts
end

local function run(folder, words)
  words.before = ("cd '%s';"):format(folder)
  local status, _, problem = support.program(words)
  assert.equal(0, status, table.concat(words, " ") .. "\n" .. problem)
end

for _, page in ipairs(pages) do
  describe(page, function()
    local text = support.read(page)

    it("has examples that run", function()
      local folder = support.temporary_folder()
      for language, code in text:gmatch("\n```(%a+)\n(.-\n)```") do
        local name, body = code:match("^%-%- (%S+%.lua)\n(.*)")
        if language == "lua" and name then
          support.write(folder .. "/" .. name, code)
          local shipped = "docs/examples/" .. name
          assert.is_true(
            not host.inspect(shipped) or support.read(shipped) == body or support.read(shipped) == code,
            name
          )
        elseif language == "lua" then
          run(folder, { "-e", code })
        elseif language == "sh" then
          for line in code:gsub("\\\n", " "):gsub("build/bin/", ""):gmatch("[^\n]+") do
            local command = line:gsub("%s+[#>].*", ""):match("^halfmoon (.+)")
            if command then
              run(folder, shortened(support.words(command)))
            end
          end
        end
      end
    end)

    it("links to files that exist", function()
      for target in text:gmatch("%]%(([^)#:]+)[)#]") do
        assert.truthy(host.inspect(page:gsub("[^/]*$", "", 1) .. target), target)
      end
    end)
  end)
end
