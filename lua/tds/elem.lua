-- `tds.elem`, with which a package lets containers hold objects of its own class. Torch7 needs
-- functions that turn such an object into a C pointer and back. Here a container keeps the object.
local elements = require 'tds.elements'
local torch = require 'torch'
local fail = require('_host.errors').fail

local elem = {type = torch.typename}

---@param name string what `torch.typename` gives for the objects
function elem.addctype(name)
   if type(name) ~= 'string' then
      fail('tds.elem.addctype: expected the name of a class, got %s', torch.type(name))
   end
   elements.classes[name] = true
end

for _, name in ipairs{'set', 'get'} do
   elem[name] = function()
      fail('tds.elem.%s is not supported: containers have no C elements', name)
   end
end

return elem
