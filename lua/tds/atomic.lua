-- `tds.AtomicCounter`.
local arguments = require 'torch.arguments'
local elements = require 'tds.elements'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local system = require '_host.system'
local keep = require('_tensor').keep
local fail = require('_host.errors').fail
local setmetatable, tostring, STATE = setmetatable, tostring, elements.STATE

-- A counter is a storage: its value, then room for the mutex of any system.
local CELL_LONGS, MUTEX_AT = 18, 2

local Counter, methods = {}, {}

function Counter.__index(_, key)
   return methods[key] or fail("tds.AtomicCounter: no such method '%s'", tostring(key))
end

local function exchange(counter, added, replacement)
   local cell = counter[STATE]
   system.lock(cell._data + MUTEX_AT)
   local before = cell._data[0]
   cell._data[0] = replacement or before + added
   system.unlock(cell._data + MUTEX_AT)
   keep(cell)
   return tonumber(before)
end

function methods:get() return exchange(self, 0) end

function methods:set(value)
   exchange(self, 0, arguments.integer(value, 'tds.AtomicCounter: the value'))
end

---@return integer before the value that the counter had
function methods:inc() return exchange(self, 1) end

---The counter that lives in a storage, which other threads may hold too.
---@param cell Storage
---@return table
function Counter.over(cell)
   return setmetatable({[STATE] = cell}, Counter)
end

function Counter:__share() return require('threads.links').send(self[STATE]) end
function Counter.__receive(ticket) return Counter.over(require('threads.links').receive(ticket)) end
function Counter:__tostring() return 'tds.AtomicCounter=' .. self:get() end
function Counter:__write(file) file:writeLong(self:get()) end
function Counter:__read(file) self:set(file:readLong()) end

return elements.define('tds.AtomicCounter', Counter, function()
   local cell = memory.storage(kinds.Long, CELL_LONGS)
   memory.pin(cell)
   system.prepareMutex(cell._data + MUTEX_AT)
   return Counter.over(cell)
end)
