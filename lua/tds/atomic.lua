-- `tds.AtomicCounter`.
local arguments = require 'torch.arguments'
local elements = require 'tds.elements'
local fail = require('_host.errors').fail
local setmetatable, tostring, STATE = setmetatable, tostring, elements.STATE

local Counter, methods = {}, {}

function Counter.__index(_, key)
   return methods[key] or fail("tds.AtomicCounter: no such method '%s'", tostring(key))
end

function methods:get() return self[STATE] end

function methods:set(value)
   self[STATE] = arguments.integer(value, 'tds.AtomicCounter: the value')
end

---@return integer before the value that the counter had
function methods:inc()
   self[STATE] = self[STATE] + 1
   return self[STATE] - 1
end

function Counter:__tostring() return 'tds.AtomicCounter=' .. self:get() end
function Counter:__write(file) file:writeLong(self:get()) end
function Counter:__read(file) self:set(file:readLong()) end

return elements.define('tds.AtomicCounter', Counter, function()
   return setmetatable({[STATE] = 0}, Counter)
end)
