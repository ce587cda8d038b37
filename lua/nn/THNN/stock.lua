-- The layers' methods as nn defined them. Programs replace methods with their own, which call the
-- routines, so a routine that looked in the class would call itself.
local nn = require 'nn.namespace'
local torch = require 'torch'
local getmetatable, next, rawget = getmetatable, next, rawget

local classes, copies = {}, {}

for name in next, nn do
   local class = torch.getmetatable('nn.' .. name)
   if class then
      local own = {}
      for key, value in next, class do own[key] = value end
      classes[name], copies[class] = class, own
   end
end

---@param name string without 'nn.'
---@return table methods with those that the class inherits
return function(name)
   local methods, class = {}, classes[name]
   while copies[class] do
      for key, value in next, copies[class] do
         if rawget(methods, key) == nil then methods[key] = value end
      end
      class = getmetatable(class)
   end
   return methods
end
