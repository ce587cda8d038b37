-- What mutexes, conditions and queues have in common: any thread can find one by its id.
local describe = require('torch.arguments').describe
local fail = require('_host.errors').fail
local userdata = require '_host.userdata'
local waiting = require('_host.python').module 'bridges.waiting'

local handles = {}
local classes, sorts = {}, {}

---@param value any
---@return string? sort nil unless it is a handle
function handles.sortOf(value)
   return sorts[getmetatable(value)]
end

---@param handle any
---@param sort string
---@return userdata object the Python object behind it
function handles.open(handle, sort)
   if handles.sortOf(handle) ~= sort then
      fail('threads: expected a threads.%s, got %s', sort, describe(handle))
   end
   return handle._object or fail('threads: this %s was freed', sort)
end

---@param sort string
---@param id integer
---@return table handle
function handles.find(sort, id)
   if type(id) ~= 'number' then fail('threads.%s: expected an id, got %s', sort, describe(id)) end
   return setmetatable({_object = waiting.find(sort, id), _id = id}, classes[sort])
end

---@param sort string
---@param ... any for the Python class
---@return table handle
function handles.create(sort, ...)
   local object, id = waiting.create(sort, ...)
   return setmetatable({_object = object, _id = id, _isMaker = true}, classes[sort])
end

---@param sort string
---@return table class with the methods `id` and `free`
function handles.define(sort)
   local class = {}
   class.__index, classes[sort], sorts[class] = class, class, sort
   userdata.mark(class)
   function class:id() return self._id end
   function class:__tostring() return ('threads.%s <%d>'):format(sort, self._id) end
   function class:free()
      if self._isMaker then waiting.release(self._id) end
      self._object = false
   end
   return class
end

return handles
