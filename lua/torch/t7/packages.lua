-- Which of our packages defines a class.
local providers = require('_host.require').providers
local ipairs = ipairs

local packages = {}

---@param className string
---@return string? package the one that defines the class, if any of ours does
function packages.providing(className)
   for _, entry in ipairs(providers) do
      if className:find(entry[1]) then return entry[2] end
   end
end

return packages
