-- A native library that is loaded on first need, and that programs can do without.
local backend = require '_backend.settings'
local pcall, tostring = pcall, tostring

---@param isWanted fun(): boolean, string? and why not
---@param load fun() raises an error if the library does not load
---@param warning string printed once in that case, with the reason in place of `%s`
---@param isExpected? fun(): boolean false if the library was left out, which needs no warning
---@return fun(): boolean available
---@return fun(): string? obstacle why it is not available
return function(isWanted, load, warning, isExpected)
   local usable, reason -- nil until the first attempt to load
   local function available()
      if usable == nil then
         local wanted, whyNot = isWanted()
         if wanted then usable, reason = pcall(load) else usable, reason = false, whyNot end
         if wanted and not usable then
            reason = tostring(reason):gsub('^.-:%d+: ', ''):gsub('^[%w_]+: ', '')
            if not isExpected or isExpected() then backend.warnOnce(warning:format(reason)) end
         end
      end
      return usable
   end
   return available, function() return not available() and reason or nil end
end
