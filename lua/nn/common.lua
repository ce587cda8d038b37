-- The behaviour that modules and criteria have in common, although they share no parent.
local nn = require 'nn.namespace'
local torch = require 'torch'
local ipairs, pairs, type = ipairs, pairs, type

require 'nn.utils'

local common = {}

---A module and all those under it in `modules`, once each. None of their methods is called.
---@param root table
---@return table[]
function common.descendants(root)
   local found, seen = {root}, {[root] = true}
   for _, module in ipairs(found) do
      for _, child in ipairs(torch.type(module.modules) == 'table' and module.modules or {}) do
         if type(child) == 'table' and not seen[child] then
            seen[child], found[#found + 1] = true, child
         end
      end
   end
   return found
end

---Converts the tensors in all the fields of an object.
---@param object table
---@param name string
---@param cache? table
---@return table object
function common.convert(object, name, cache)
   cache = cache or {}
   for key, value in pairs(object) do object[key] = nn.utils.recursiveType(value, name, cache) end
   return object
end

---`clearState` for a module whose results may be someone else's tensors, which must stay intact.
---@param module table
---@return table module
function common.release(module)
   for _, name in ipairs{'output', 'gradInput'} do
      if torch.isTensor(module[name]) then
         module[name] = module[name].new()
      else
         nn.utils.clear(module, name)
      end
   end
   return module
end

---Gives a class shorthands for `type`, such as `float` for 'Float'.
---@param class table
---@param names string
function common.addCasts(class, names)
   for name in names:gmatch('%S+') do
      local tensorName = 'torch.' .. name .. 'Tensor'
      class[name:gsub('^.', string.lower)] = function(self, ...)
         return self:type(tensorName, ...)
      end
   end
end

return common
