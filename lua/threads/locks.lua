-- `threads.Mutex` and `threads.Condition`.
local handles = require 'threads.handles'
local waiting = require('_host.python').module 'bridges.waiting'
local open = handles.open

local Mutex, Condition = handles.define('Mutex'), handles.define('Condition')

function Mutex:lock() waiting.lock(open(self, 'Mutex')) end
function Mutex:unlock() waiting.unlock(open(self, 'Mutex')) end

function Condition:wait(mutex) waiting.wait(open(self, 'Condition'), open(mutex, 'Mutex')) end
function Condition:signal() waiting.signal(open(self, 'Condition')) end

local function constructor(sort)
   return function(id)
      return id == nil and handles.create(sort) or handles.find(sort, id)
   end
end

return {Mutex = constructor('Mutex'), Condition = constructor('Condition')}
