-- Terminal escape codes by name; all empty when the output is not a colour terminal.
local wanted = require('_host.output').hasColours()

local colors = {}
for name, code in pairs(require '_host.colours') do colors[name] = wanted and code or '' end
for name, number in pairs{bright = 1, dim = 2, underline = 4, blink = 5, reverse = 7, hidden = 8} do
   colors[name] = wanted and ('\27[%dm'):format(number) or ''
end

return colors
