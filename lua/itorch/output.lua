-- What every function of `itorch` does with the thing that it has shown.
local display = require('_host.python').module 'bridges.display'

---Outside a notebook, says where a new file is.
---@param title string
---@param earlier? string the output that was to be replaced
---@param name string what the bridge returned
---@return string name
return function(title, earlier, name)
   if name ~= earlier and not display.in_notebook() then io.write(title, ': ', name, '\n') end
   return name
end
