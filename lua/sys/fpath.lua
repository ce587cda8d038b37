local paths = require 'paths'

---The folder and the name of the calling file.
---@return string, string
return function()
   local file = paths.thisfile(nil, 3) or paths.concat(debug.getinfo(2, 'S').short_src)
   return paths.dirname(file), paths.basename(file)
end
