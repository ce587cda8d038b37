-- The call forms of randomkit and cephes: `f([result,] a, b)`, with numbers or tensors.
local arrays = require '_ops.ndarrays'
local torch = require 'torch'
local trees = require '_standins._trees'
local fail = require('_host.errors').fail

local vectorised = {}

---Checks a call's arguments.
---@param name string
---@param arity integer
---@param ... any
---@return any[] parameters numbers and flat arrays, for Python
---@return integer? count of results; nil for one plain number
---@return Tensor? result if the caller gave one
function vectorised.read(name, arity, ...)
   local given, parameters, result, count = select('#', ...), {...}, nil, nil
   if given == arity + 1 and torch.isTensor((...)) then
      result, parameters = ..., {select(2, ...)}
      count = result:nElement()
   elseif given ~= arity then
      fail('%s: need %d arguments and optionally, one result tensor, instead got %d arguments',
           name, arity, given)
   end
   for i = 1, arity do
      local value = parameters[i]
      if torch.isTensor(value) then
         local size = value:nElement()
         if not count or count == 1 and not result then count = size end
         if size ~= 1 and size ~= count then
            fail('%s: parameter %d has %d elements, expected 1 or %d', name, i, size, count)
         end
         parameters[i] = trees.export(size > 0 and value:double():contiguous():view(-1) or value)
      else
         parameters[i] = type(value) ~= 'string' and tonumber(value)
            or fail('%s: invalid type %s for parameter %d', name, type(value), i)
      end
   end
   return parameters, count, result
end

---Hands over what Python computed. Without a `result`, a tensor is flat, as in the originals.
---@param result Tensor?
---@param first number|userdata a number, or the start of an array's description
---@return number|Tensor
function vectorised.deliver(result, first, ...)
   if type(first) == 'number' then return first end
   local values = arrays.import(first, ...)
   return result and result:copy(values) or values
end

return vectorised
