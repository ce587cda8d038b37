-- A copy, because scripts blank these codes to turn their own colours off.
local colors = {}
for name, code in pairs(require '_host.colours') do colors[name] = code end
return colors
