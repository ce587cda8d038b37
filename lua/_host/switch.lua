local fail = require('_host.errors').fail

---Reads an environment variable that is 0 or 1.
---@param variable string
---@param default boolean for when it is unset or empty
---@return boolean
return function(variable, default)
   local setting = os.getenv(variable) or ''
   if setting == '' then return default end
   if setting ~= '0' and setting ~= '1' then
      fail("%s is '%s'; it can be 0 or 1", variable, setting)
   end
   return setting == '1'
end
