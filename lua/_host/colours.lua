-- Terminal escape codes by Torch7's names: `red`, bold `Red`, and background `_red`.
local colours = {none = '\27[0m'}

for i, name in ipairs{'black', 'red', 'green', 'yellow', 'blue', 'magenta', 'cyan', 'white'} do
   colours[name] = ('\27[0;%dm'):format(29 + i)
   colours[name:gsub('^.', string.upper)] = ('\27[1;%dm'):format(29 + i)
   colours['_' .. name] = ('\27[%dm'):format(39 + i)
end

return colours
