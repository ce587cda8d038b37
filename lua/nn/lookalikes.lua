-- Objects that are not tensors but have their methods, such as OctNet's octrees. Torch7 passes them
-- through containers, graphs and sums, since that code only calls methods.
local torch = require 'torch'
local kindOf = require('_tensor').kindOf
local typename = torch.typename

local lookalikes = {}

---@param value any
---@return boolean
function lookalikes.is(value)
   return not kindOf(value) and typename(value) ~= nil and value.resizeAs ~= nil
end

---Makes `holder[key]` a copy, in the object that is there if it is of the same class.
---@param holder table
---@param key any
---@param source table
---@return table copy
function lookalikes.copy(holder, key, source)
   local target = holder[key]
   if typename(target) ~= typename(source) then
      holder[key] = source:clone()
   elseif not rawequal(target, source) then
      target:resizeAs(source)
      target:copy(source)
   end
   return holder[key]
end

return lookalikes
