-- `threads.Queue`: a bounded queue of calls, from any thread to any other.
local describe = require('torch.arguments').describe
local handles = require 'threads.handles'
local links = require 'threads.links'
local parcels = require 'threads.parcels'
local fail = require('_host.errors').fail
local waiting = require('_host.python').module 'bridges.waiting'

local Queue = handles.define('Queue')

---Waits for room, and queues a call.
---@param job function
function Queue:addjob(job, ...)
   local queue = handles.open(self, 'Queue')
   if type(job) ~= 'function' then
      fail('threads.Queue: function callback expected, got %s', describe(job))
   end
   waiting.put(queue, 0, parcels.pack(waiting.label(queue), job, ...))
end

---Waits for a call, and makes it.
---@return any ... its results
function Queue:dojob()
   local queue = handles.open(self, 'Queue')
   local parcel = waiting.take(queue, 0)
   links.update()
   return parcels.call(waiting.label(queue), parcel)
end

---@param size integer or, alone, the id of a queue
---@param serialization? string
---@return table queue
return function(size, serialization)
   if serialization == nil then return handles.find('Queue', size) end
   if type(size) ~= 'number' or size < 1 or type(serialization) ~= 'string' then
      fail('threads.Queue: expected a size and the name of a serialization module, got %s and %s',
           describe(size), describe(serialization))
   end
   return handles.create('Queue', size, serialization)
end
