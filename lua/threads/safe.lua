-- `threads.safe`: a function that one thread at a time can be in.
local describe = require('torch.arguments').describe
local handles = require 'threads.handles'
local locks = require 'threads.locks'
local fail = require('_host.errors').fail

local function unlocking(mutex, ok, ...)
   mutex:unlock()
   if not ok then error((...), 0) end
   return ...
end

---@param action function
---@param given? table a mutex
---@return function
return function(action, given)
   if type(action) ~= 'function' or given ~= nil and handles.sortOf(given) ~= 'Mutex' then
      fail('threads.safe: function, [mutex] expected, got %s and %s', describe(action),
           describe(given))
   end
   local source = given or locks.Mutex()
   local mutex = locks.Mutex(source:id())
   -- A mutex of our own then lives as long as the copies of the function do.
   if not given then source:free() end
   return function(...)
      mutex:lock()
      return unlocking(mutex, pcall(action, ...))
   end
end
