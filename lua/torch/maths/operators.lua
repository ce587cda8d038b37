-- `+`, `-`, `*`, `/` and `%` on tensors. Each makes a new tensor.
local arguments = require 'torch.arguments'
local kinds = require '_tensor.kinds'
local pointwise = require 'torch.maths.pointwise'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local kindOf, tonumber, ipairs, pairs = tensor.kindOf, tonumber, ipairs, pairs

local operators = {}

local function computed(kernel, x, y)
   local result = tensor.blank(x._kind, x._layout)
   kernel(result, x, y)
   return result
end

local function product(a, b)
   local dimA, dimB = a._layout.dim, b._layout.dim
   local name = dimA == 1 and dimB == 1 and 'dot' or dimA == 2
      and (dimB == 1 and 'mv' or dimB == 2 and 'mm')
   if not name then
      fail('multiplication between %dD and %dD tensors not yet supported', dimA, dimB)
   end
   return a._kind.Tensor.torch[name](a, b)
end

local function elementwise(kernel)
   return function(a, b) return computed(kernel, a, b) end
end

local function operator(name, symbol, tensorAndNumber, numberAndTensor, twoTensors)
   return function(a, b)
      local kindA, kindB = kindOf(a), kindOf(b)
      if kindA == kindB and twoTensors then return twoTensors(a, b) end
      if kindA and tensorAndNumber and tonumber(b) then
         return computed(tensorAndNumber, a, kindA.cast(tonumber(b)))
      end
      if numberAndTensor and tonumber(a) then return computed(numberAndTensor, b, tonumber(a)) end
      -- Lua asks the left operand first, but a fused expression on the right knows what to do.
      local other = getmetatable(b)
      if other and other.__takesTensors and other[name] then return other[name](a, b) end
      fail('cannot compute %s %s %s', arguments.typeOf(a), symbol, arguments.typeOf(b))
   end
end

local add, subtract, multiply = pointwise.add, pointwise.csub, pointwise.mul
operators.__add__ = operator('__add', '+', add.value, add.value, elementwise(add.tensor))
operators.__sub__ =
   operator('__sub', '-', subtract.value, pointwise.subtractFrom, elementwise(subtract.tensor))
operators.__mul__ = operator('__mul', '*', multiply.value, multiply.value, product)
operators.__div__ = operator('__div', '/', pointwise.div.value)
operators.__mod__ = operator('__mod', '%', pointwise.remainder.value)
operators.__pow__ = operator('__pow', '^') -- only an expression can be the power
function operators.__unm__(x) return computed(pointwise.negate, x) end

for _, kind in ipairs(kinds.named('all')) do
   for name, handler in pairs(operators) do kind.Tensor[name] = handler end
end

return operators
