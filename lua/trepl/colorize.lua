-- A function for each of `trepl.colors`, which wraps a text in that colour.
local arguments = require '_host.arguments'
local colors = require 'trepl.colors'

local colorize = {}
for name in pairs(colors) do
   colorize[name] = function(text)
      return colors[name] .. arguments.string(name, 1, text) .. colors.none
   end
end

return colorize
