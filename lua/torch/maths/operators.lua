-- `+`, `-`, `*`, `/` and `%` on tensors. Each makes a new tensor, unless a large operand is itself
-- the value of an operator in the same expression: nothing else can see that, so it is used again.
local arguments = require 'torch.arguments'
local kinds = require '_tensor.kinds'
local pointwise = require 'torch.maths.pointwise'
local tensor = require '_tensor'
local METAMETHODS = require('torch.class').METAMETHODS
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local kindOf, rawget, tonumber, ipairs, pairs = tensor.kindOf, rawget, tonumber, ipairs, pairs

local operators = {}

local function computed(spare, kernel, x, y)
   local isSpare = spare and spare._layout.shape == x._layout.shape
   local result = isSpare and spare or tensor.blank(x._kind, x._layout)
   kernel(result, x, y)
   return result
end

local function product(_, a, b)
   local dimA, dimB = a._layout.dim, b._layout.dim
   local name = dimA == 1 and dimB == 1 and 'dot' or dimA == 2
      and (dimB == 1 and 'mv' or dimB == 2 and 'mm')
   if not name then
      fail('multiplication between %dD and %dD tensors not yet supported', dimA, dimB)
   end
   return a._kind.Tensor.torch[name](a, b)
end

local function elementwise(kernel)
   return function(spare, a, b) return computed(spare, kernel, a, b) end
end

-- From this many elements, a new tensor costs more than a look at the caller's code.
local REUSE_FROM = 16384

local function isLarge(value) return kindOf(value) and value._layout.count >= REUSE_FROM end

-- A large result's block notes the step of the caller's code that made it. A weak table would
-- keep the block from being freed between collections.
local function ifMadeBy(step, value)
   local block = step and isLarge(value) and rawget(value._storage, '_owner')
   return rawtype(block) == 'table' and block.maker == step and value
end

-- A metamethod of the program's own might keep what passes through it.
local function isUntouched(value, name)
   local class = getmetatable(value)
   if not kindOf(value) then return rawtype(value) == 'number' end
   return class[name] == METAMETHODS[name] and class[name .. '__'] == operators[name .. '__']
end

local function reusing(name, compute)
   return function(a, b)
      if not (isLarge(a) or isLarge(b)) then return compute(nil, a, b) end
      local step, sourceOfA, sourceOfB
      if isUntouched(a, name) and isUntouched(b, name) then
         step, sourceOfA, sourceOfB = require('_host.intermediates').running(a, b)
      end
      if not step then return compute(nil, a, b) end
      local result = compute(ifMadeBy(sourceOfA, a) or ifMadeBy(sourceOfB, b), a, b)
      if isLarge(result) then result._storage._owner.maker = step end
      return result
   end
end

local function operator(name, symbol, tensorAndNumber, numberAndTensor, twoTensors)
   return reusing(name, function(spare, a, b)
      local kindA, kindB = kindOf(a), kindOf(b)
      if kindA == kindB and twoTensors then return twoTensors(spare, a, b) end
      if kindA and tensorAndNumber and tonumber(b) then
         return computed(spare, tensorAndNumber, a, kindA.cast(tonumber(b)))
      end
      if numberAndTensor and tonumber(a) then
         return computed(spare, numberAndTensor, b, tonumber(a))
      end
      -- Lua asks the left operand first, but a fused expression on the right knows what to do.
      local other = getmetatable(b)
      if other and other.__takesTensors and other[name] then return other[name](a, b) end
      fail('cannot compute %s %s %s', arguments.typeOf(a), symbol, arguments.typeOf(b))
   end)
end

local add, subtract, multiply = pointwise.add, pointwise.csub, pointwise.mul
operators.__add__ = operator('__add', '+', add.value, add.value, elementwise(add.tensor))
operators.__sub__ =
   operator('__sub', '-', subtract.value, pointwise.subtractFrom, elementwise(subtract.tensor))
operators.__mul__ = operator('__mul', '*', multiply.value, multiply.value, product)
operators.__div__ = operator('__div', '/', pointwise.div.value)
operators.__mod__ = operator('__mod', '%', pointwise.remainder.value)
operators.__pow__ = operator('__pow', '^') -- only an expression can be the power
local negate = reusing('__unm', function(spare, x) return computed(spare, pointwise.negate, x) end)
function operators.__unm__(x) return negate(x, x) end

for _, kind in ipairs(kinds.named('all')) do
   for name, handler in pairs(operators) do kind.Tensor[name] = handler end
end

return operators
