-- What a stand-in lacks can be named, so that programs load, and raises when it is used.
local fail = require('_host.errors').fail

local unsupported = {}

---A function that raises.
---@param name string such as 'cephes.polrt'
---@return function
function unsupported.call(name)
   return function() fail("%s is not supported by mkltorch-lua's version of this package", name) end
end

---Gives `owner` a function that raises for each name that it lacks.
---@param owner table
---@param prefix string such as 'cephes.'
---@param names string with spaces between
---@return table owner
function unsupported.add(owner, prefix, names)
   for name in names:gmatch('%S+') do
      if rawget(owner, name) == nil then rawset(owner, name, unsupported.call(prefix .. name)) end
   end
   return owner
end

---A module whose every function raises.
---@param name string
---@return table
function unsupported.module(name)
   return setmetatable({}, {__index = function(_, key)
      return unsupported.call(name .. '.' .. tostring(key))
   end})
end

return unsupported
