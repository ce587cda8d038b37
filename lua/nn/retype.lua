local torch = require 'torch'
local kindOf = require('_tensor').kindOf
local pairs = pairs

---The walk of `recursiveType`: tables change in place, and modules and criteria convert themselves.
---@param root any
---@param name string the type
---@param cache table
---@param convert fun(t: Tensor): Tensor
---@return any converted
return function(root, name, cache, convert)
   local visited = {}
   local function visit(value)
      if kindOf(value) then return convert(value) end
      if torch.type(value) == 'table' and not visited[value] then
         visited[value] = true
         for key, entry in pairs(value) do value[key] = visit(entry) end
      elseif torch.isTypeOf(value, 'nn.Module') or torch.isTypeOf(value, 'nn.Criterion') then
         value:type(name, cache)
      end
      return value
   end
   return visit(root)
end
