-- A copy of a network as it is after a forward pass, which can run that pass's backward later.
local kinds = require '_tensor.kinds'
local tensor = require '_tensor'
local torch = require 'torch'
local type = require('_host.userdata').type
local getmetatable, setmetatable = debug.getmetatable, debug.setmetatable
local ipairs, next, rawset = ipairs, next, rawset

local function markShared(copies, list)
   for _, t in next, list or {} do
      if tensor.kindOf(t) and t:storage() then copies[t:storage()] = t:storage() end
   end
end

local function copyOfStorage(copies, storage)
   copies[storage] = copies[storage] or torch.factory(torch.typename(storage))()
      :resize(storage:size()):copy(storage)
   return copies[storage]
end

local function copyOfTensor(copies, t)
   if t:dim() == 0 then return t.new() end
   return t.new(copyOfStorage(copies, t:storage()), t:storageOffset(), t:size(), t:stride())
end

---Copies everything but the memory of the parameters and their gradients, and keeps which tensors
---share memory. Unlike `clone`, it calls no `write` method, since those may drop buffers.
---@param network table
---@param input any copied too, since layers keep views of it
---@return table network
---@return any input
return function(network, input)
   local copies, queue = {}, {}
   local parameters, gradients = network:parameters()
   markShared(copies, parameters)
   markShared(copies, gradients)

   local function copyOf(value)
      if copies[value] then return copies[value] end
      if tensor.kindOf(value) then
         copies[value] = copyOfTensor(copies, value)
      elseif kinds.ofStorageClass[getmetatable(value)] then
         copyOfStorage(copies, value)
      elseif type(value) == 'table' then
         copies[value], queue[#queue + 1] = {}, value
      end
      return copies[value] or value
   end

   network, input = copyOf(network), copyOf(input)
   for _, original in ipairs(queue) do
      local copy = copies[original]
      for key, value in next, original do rawset(copy, copyOf(key), copyOf(value)) end
      setmetatable(copy, getmetatable(original))
   end
   return network, input
end
