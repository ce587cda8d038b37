-- Finds the in-place layers whose overwriting matters, because something later reads the tensor
-- that they were given. All the others can be exported out of place, which autograd prefers.
local kindOf = require('_tensor').kindOf
local ipairs, pairs, setmetatable = ipairs, pairs, setmetatable
local typeOf = require('torch').type

local Overwrites = {}
Overwrites.__index = Overwrites

local function tensorsIn(nest, found)
   if kindOf(nest) then
      found[nest] = true
   elseif typeOf(nest) == 'table' then
      for _, entry in pairs(nest) do tensorsIn(entry, found) end
   end
   return found
end

---Notes that the tensors of a nest are read now.
function Overwrites:read(nest)
   for t in pairs(tensorsIn(nest, {})) do
      for _, write in ipairs(self.writes[t._storage] or {}) do
         if (self.made[t] or 0) < write.time then write.call.overwrites = true end
      end
   end
end

---Notes the end of a call that began at the time `start`.
function Overwrites:finish(call, start, input, output)
   self.time = self.time + 1
   local given = tensorsIn(input, {})
   if call.module.inplace and not call.calls[1] and kindOf(output) then
      local writes = self.writes[output._storage] or {}
      self.writes[output._storage], writes[#writes + 1] = writes, {call = call, time = self.time}
   end
   for t in pairs(tensorsIn(output, {})) do
      if not given[t] and (self.made[t] or 0) <= start then self.made[t] = self.time end
   end
end

return function() return setmetatable({time = 0, made = {}, writes = {}}, Overwrites) end
