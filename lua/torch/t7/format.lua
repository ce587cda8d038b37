-- What the reader and the writer agree on: the tags, and how deep objects may nest.
local fail = require('_host.errors').fail
local create, resume, status = coroutine.create, coroutine.resume, coroutine.status
local error, type = error, type

local format = {
   NIL = 0, NUMBER = 1, STRING = 2, TABLE = 3, OBJECT = 4, BOOLEAN = 5,
   -- The first has no index, and only the last names and shares its upvalues.
   OLDEST_FUNCTION = 6, OLD_FUNCTION = 7, FUNCTION = 8,

   MAX_DEPTH = 200000,
   -- One Lua stack holds a few thousand levels, so a new one starts after this many.
   LEVELS_PER_STACK = 250,
}

---Calls a function on a Lua stack of its own.
---@param action function
---@param ... any
---@return any
function format.onNewStack(action, ...)
   local thread = create(action)
   local ok, result = resume(thread, ...)
   if not ok then error(result, 0) end
   if status(thread) ~= 'dead' then fail('cannot yield while saving or loading') end
   return result
end

---Raises a caught error again, with the user's line if it arose on a stack that lacked it.
---@param problem any
function format.raise(problem)
   if type(problem) == 'string' and not problem:find('^[^\n]-:%d+: ') then fail(problem) end
   error(problem, 0)
end

---Text from a file, made fit for a message.
---@param text string
---@return string
function format.printable(text)
   if #text > 80 then text = text:sub(1, 77) .. '...' end
   return (text:gsub('[^ -~]', function(byte) return ('\\%03d'):format(byte:byte()) end))
end

return format
