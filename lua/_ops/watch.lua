-- Lets the recorder, the log and tests see each operation. Unwatched, a call pays for one test.
local ipairs, unpack, select, remove = ipairs, unpack, select, table.remove

---@class Call its array part holds the arguments
---@field n integer
---@field operation Operation
---@field backEnd? BackEnd the one that ran it, afterwards

---`proceed` runs the call and gives its result, which the watcher must return. The operations
---that a back end calls meanwhile are watched too.
---@alias Watcher fun(call: Call, proceed: fun(): any): any

local watch = {active = false}

local watchers = {}

---@param watcher Watcher
function watch.add(watcher)
   watchers[#watchers + 1], watch.active = watcher, true
end

---@param watcher Watcher
function watch.remove(watcher)
   for i, other in ipairs(watchers) do
      if other == watcher then remove(watchers, i) break end
   end
   watch.active = #watchers > 0
end

---Runs a call on one back end, if that suits it.
---@param backEnd BackEnd
---@param call Call
---@return boolean ran
---@return any result
function watch.attempt(backEnd, call)
   local arguments = {unpack(call, 1, call.n)}
   if backEnd.suits then
      arguments[call.n + 1] = backEnd.suits(unpack(call, 1, call.n))
      if not arguments[call.n + 1] then return false end
   end
   local result = backEnd.run(unpack(arguments, 1, call.n + 1))
   if backEnd.mayDecline then return result ~= false end
   return true, result
end

local function proceed(call, level)
   if level > 0 then
      return watchers[level](call, function() return proceed(call, level - 1) end)
   end
   for _, backEnd in ipairs(call.operation.backEnds) do
      local ran, result = watch.attempt(backEnd, call)
      if ran then
         call.backEnd = backEnd
         return result
      end
   end
end

---What an operation's door does while anyone watches.
---@param operation Operation
---@param ... any
---@return any
function watch.call(operation, ...)
   return proceed({operation = operation, n = select('#', ...), ...}, #watchers)
end

return watch
