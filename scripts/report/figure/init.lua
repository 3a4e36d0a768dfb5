-- From a chart to a picture. Each kind of chart is drawn by the file of its name.
local Picture = require("halfmoon.report.picture")

local figure = {}

---@param chart hm.Chart
---@return hm.Picture
function figure.draw(chart)
  local picture = Picture.new(chart.title)
  return picture:finish(require("halfmoon.report.figure." .. (chart.kind or "lines"))(picture, chart))
end

return figure
