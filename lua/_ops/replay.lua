-- Runs a recording again, on other inputs.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local operations = require '_ops'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local pairs, ipairs, type, unpack = pairs, ipairs, type, unpack

local function allocate(recorded)
   local kind = kinds[recorded.type]
   local storage, initial = memory.storage(kind, recorded.size), recorded.initial
   if initial then copy.into(tensor.wrap(kind, storage, 0, initial._layout), initial) end
   return storage
end

local function fill(targets, inputs)
   if type(targets) == 'table' then
      if type(inputs) ~= 'table' then fail('the recording takes a table where there is none') end
      for key, target in pairs(targets) do fill(target, inputs[key]) end
   elseif tensor.kindOf(targets) then
      local kind, shape = targets._kind, targets._layout.shape
      if tensor.kindOf(inputs) ~= kind or inputs._layout.shape ~= shape then
         fail('the recording takes a %s of size %s', kind.tensorName, shape)
      end
      copy.into(targets, inputs)
   elseif inputs ~= targets then
      fail('the recording was made for the input %s', tostring(targets))
   end
end

---@param recording Recording
---@param inputs any with the nesting, types and sizes of those recorded; they are not changed
---@param generator? Twister for its random draws
---@return any outputs
local function replay(recording, inputs, generator)
   local storages = {}
   for i, recorded in ipairs(recording.storages) do storages[i] = allocate(recorded) end

   local function realise(value)
      if type(value) ~= 'table' then return value end
      if value.isGenerator then return generator or fail('the recording needs a generator') end
      if value.isView then
         local kind = kinds[value.type]
         return tensor.wrap(kind, storages[value.storage] or kind.nothing, value.offset,
                            layouts.new(value.size, value.stride))
      end
      local realised = {}
      for key, entry in pairs(value) do realised[key] = realise(entry) end
      return realised
   end

   fill(realise(recording.inputs), inputs)
   for _, step in ipairs(recording.steps) do
      local arguments = realise(step.arguments)
      operations.find(step.operation, step.formula)(unpack(arguments, 1, arguments.n))
   end
   return realise(recording.outputs)
end

return replay
