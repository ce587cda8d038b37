-- The layers' passes as nn defined them. Programs replace a pass with their own, which calls a
-- routine, so a routine that looked in the class would call itself.
local nn = require 'nn.namespace'
local find = require('torch').getmetatable
local next, setmetatable = next, setmetatable

jit.off(true) -- compiling the loop below would take longer than running it

local PASSES = {
   'updateOutput', 'updateGradInput', 'accGradParameters', 'backward', 'renorm',
   'accUpdateGradParameters', 'updateParameters', 'zeroGradParameters',
}

-- One flat list, since every program that loads nn pays for it: each class, and then its passes.
local list, placeOf, count = {}, {}, 0

for name in next, nn do
   local class = find('nn.' .. name)
   if class then
      count = count + 1
      list[count], placeOf[name] = class, count
      for i = 1, #PASSES do list[count + i] = class[PASSES[i]] or false end
      count = count + #PASSES
   end
end

---@param name string without 'nn.'
---@return table methods
return function(name)
   local methods, place = {}, placeOf[name]
   for i = 1, #PASSES do methods[PASSES[i]] = list[place + i] end
   return setmetatable(methods, {__index = list[place]})
end
