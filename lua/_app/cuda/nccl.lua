-- `nccl`: sums and copies between lists of tensors, one for each device. Shapes do not matter.
local copy = require '_ops.copy'
local torch = require 'torch'
local whole = require '_host.whole'
local fail = require('_host.errors').fail
local ipairs = ipairs

require 'cutorch'

local nccl = {communicators = {}}
_G.nccl = nccl

local function checkList(caller, list, role, length, elements)
   if torch.type(list) ~= 'table' or not list[1] or #list ~= (length or #list) then
      fail('nccl.%s: expected a tensor for each device as %s', caller, role)
   end
   for i, t in ipairs(list) do
      if not torch.isTensor(t) then fail('nccl.%s: %s %d is not a tensor', caller, role, i) end
      elements = elements or t:nElement()
      if t:nElement() ~= elements then
         fail('nccl.%s: %s %d has %d elements, not %.14g', caller, role, i, t:nElement(), elements)
      end
   end
   return elements
end

local function checkRoot(caller, root, inputs)
   if root == nil then return 1 end
   if not (whole.is(root, 1) and inputs[root]) then
      fail('nccl.%s: invalid root: %s', caller, tostring(root))
   end
   return root
end

local function sum(inputs)
   local total = (inputs[2] and copy.clone or copy.contiguous)(inputs[1])
   for i = 2, #inputs do total:add(inputs[i]) end
   return total:view(-1)
end

local function spread(source, outputs)
   for _, output in ipairs(outputs) do output:copy(source) end
end

function nccl.allReduce(inputs, outputs)
   local elements = checkList('allReduce', inputs, 'input')
   checkList('allReduce', outputs or inputs, 'output', #inputs, elements)
   spread(sum(inputs), outputs or inputs)
end

function nccl.reduce(inputs, outputs, _, root)
   local elements = checkList('reduce', inputs, 'input')
   local output = {(outputs or inputs)[checkRoot('reduce', root, inputs)]}
   checkList('reduce', output, 'output', 1, elements)
   spread(sum(inputs), output)
end

function nccl.bcast(inputs, _, root)
   checkList('bcast', inputs, 'input')
   spread(inputs[checkRoot('bcast', root, inputs)], inputs)
end

function nccl.allGather(inputs, outputs)
   local elements = checkList('allGather', inputs, 'input')
   checkList('allGather', outputs, 'output', #inputs, elements * #inputs)
   local all = inputs[1].new(#inputs, elements)
   for i, input in ipairs(inputs) do all[i]:copy(input) end
   spread(all, outputs)
end

function nccl.reduceScatter(inputs, outputs)
   local elements = checkList('reduceScatter', inputs, 'input')
   checkList('reduceScatter', outputs, 'output', #inputs, elements / #inputs)
   local total = sum(inputs):view(#inputs, -1)
   for i, output in ipairs(outputs) do output:copy(total[i]) end
end

-- Programs call it early, to pay for the set-up then.
function nccl.createCommunicators() return nccl.communicators end

return nccl
