-- A native library that is loaded on first need, and that programs can do without.
local backend = require '_backend.settings'
local pcall, tostring = pcall, tostring

---@param isWanted fun(): boolean
---@param load fun() raises an error if the library does not load
---@param warning string printed once in that case, with the reason in place of `%s`
---@return fun(): boolean available
return function(isWanted, load, warning)
   local usable -- nil until the first attempt to load
   return function()
      if usable == nil then
         local reason
         if isWanted() then usable, reason = pcall(load) else usable = false end
         reason = reason and tostring(reason):gsub('^.-:%d+: ', '')
         if reason then backend.warnOnce(warning:format(reason)) end
      end
      return usable
   end
end
