-- The values that Python holds. It has only their numbers, so closing a runtime frees them all.
local rawtype = require('_host.userdata').rawtype
local format, getmetatable, next, select = string.format, getmetatable, next, select

local handles = {}

local held, vacant, highest = {}, {}, 0
-- lupa turns a coroutine that has not started into its function, so coroutines travel in boxes.
local Box, anyBoxed = {}, false

---@param value any
---@return integer handle
---@return string identity equal for the same value
function handles.hold(value)
   local handle = table.remove(vacant)
   if not handle then handle, highest = highest + 1, highest + 1 end
   held[handle] = value
   return handle, format('%p', value)
end

---@param handle integer
---@return any value to be passed through `handles.open`
function handles.get(handle)
   if rawtype(held[handle]) ~= 'thread' then return held[handle] end
   anyBoxed = true
   return setmetatable({held[handle]}, Box)
end

---@param handle integer
function handles.release(handle)
   held[handle], vacant[#vacant + 1] = false, handle
end

local function unbox(value, seen)
   if getmetatable(value) == Box then return value[1] end
   if rawtype(value) ~= 'table' or getmetatable(value) or seen[value] then return value end
   seen[value] = true
   for key, item in next, value do value[key] = unbox(item, seen) end
   return value
end

---Values from Python, with their coroutines unboxed.
---@param ... any
---@return any ...
function handles.open(...)
   if not anyBoxed then return ... end
   anyBoxed = false
   return unpack(unbox({...}, {}), 1, select('#', ...))
end

return handles
