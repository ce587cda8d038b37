-- `fb.util.Deque`: a list that grows and shrinks at both ends.
local counted = require '_standins.fb._counted'
local unsupported = require '_standins._unsupported'
local fail = require('_host.errors').fail

local Deque, methods = counted(), {}

function Deque:__index(key)
   if type(key) == 'number' then return self._items[self._before + key] end
   return methods[key]
end

function Deque:__newindex(index, value)
   if type(index) ~= 'number' or index < 1 or index > self._count then
      fail('Deque: index %s is out of range', tostring(index))
   end
   self._items[self._before + index] = value
end

function methods:clear() self._items, self._count = {}, 0 end

function methods:push_back(value)
   self._count = self._count + 1
   self[self._count] = value
end

function methods:push_front(value)
   self._before, self._count = self._before - 1, self._count + 1
   self[1] = value
end

-- Removes `count` items, and gives the last that went.
local function pop(self, count, atFront)
   if count > self._count then fail('Deque: cannot pop %d of %d items', count, self._count) end
   local value
   for _ = 1, count do
      local index = atFront and 1 or self._count
      value, self[index] = self[index], nil
      self._before, self._count = self._before + (atFront and 1 or 0), self._count - 1
   end
   return value
end

function methods:pop_front(count) return pop(self, count or 1, true) end
function methods:pop_back(count) return pop(self, count or 1, false) end

unsupported.add(methods, 'fb.util.Deque:', 'get_stable set_stable')

---@param items? any[]
---@return table
return function(items)
   local deque = setmetatable({_items = {}, _before = 0, _count = 0}, Deque)
   for _, item in ipairs(items or {}) do deque:push_back(item) end
   return deque
end
