-- A copy of a network just as it is, which can for instance run the backward of its last pass.
local tensor = require '_tensor'
local torch = require 'torch'
local getmetatable, setmetatable = debug.getmetatable, debug.setmetatable
local ipairs, next, rawget, type = ipairs, next, rawget, type

-- Maps to itself each object that the copy shares.
local function sharedWith(network)
   local shared = {}
   for _, package in next, package.loaded do shared[package] = package end
   for _, list in next, {network:parameters()} do
      for _, t in next, list do
         if tensor.kindOf(t) then shared[t._storage] = t._storage end
      end
   end
   return shared
end

---Copies everything but the memory of the parameters and their gradients, and keeps which tensors
---share memory. Unlike `clone`, it calls no `read` or `write`, since those may drop buffers.
---@param network table
---@param input any copied too, since layers keep views of it
---@param isStale? fun(holder: table, key: any, value: any): boolean true leaves a tensor empty
---@return table network
---@return any input
return function(network, input, isStale)
   local copies, queue = sharedWith(network), {}
   local mkl = package.loaded['mkltorch.tensor']
   local function copyOf(value)
      if copies[value] then return copies[value] end
      local copy
      if tensor.kindOf(value) then
         copy = value._storage._size == 0 and value.new()
            or tensor.wrap(value._kind, copyOf(value._storage), value._offset, value._layout)
      elseif mkl and mkl.is(value) then
         copy = mkl.wrap(copyOf(value._under), value._order)
      elseif torch.isStorage(value) then
         copy = value.new(value:size()):copy(value)
      elseif type(value) == 'table' and not rawget(value, '__typename') then
         copy, queue[#queue + 1] = {}, value
      else
         return value
      end
      copies[value] = copy
      return copy
   end
   network, input = copyOf(network), copyOf(input)
   for _, original in ipairs(queue) do
      local copy = copies[original]
      for key, value in next, original do
         local drops = isStale and isStale(original, key, value)
         copy[copyOf(key)] = drops and value.new() or copyOf(value)
      end
      setmetatable(copy, getmetatable(original))
   end
   return network, input
end
