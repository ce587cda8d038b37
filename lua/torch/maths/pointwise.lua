-- Element-wise maths. There is no broadcasting: operands agree in their number of elements,
-- and the first gives the result its shape.
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local powers = require '_ops.powers'
local reduce = require '_ops.reduce'
local tensor = require '_tensor'
local item = require('_ops.indexed').item
local mismatch = require('_tensor').mismatch
local prepare, check, ipairs = tensor.prepare, tensor.check, ipairs

local pointwise = {}

local function agree(x, y)
   if x._layout.count ~= y._layout.count then mismatch(x, y) end
   check(y)
end

-- Kernels of one, two and three tensors that check everything before they resize the result.
local function unary(parameters, formula, build)
   local kernel = (build or map)(parameters, formula)
   return function(result, x, first, second)
      check(x)
      kernel(prepare(result, x._layout), x, first, second)
   end
end

local function binary(parameters, formula)
   local kernel = map(parameters, formula)
   return function(result, x, y, scalar)
      check(x)
      agree(x, y)
      kernel(prepare(result, x._layout), x, y, scalar)
   end
end

local function scaledTernary(formula)
   local kernel = map('x, y, z; scale', formula)
   return function(result, x, scale, y, z)
      check(x)
      agree(x, y)
      agree(x, z)
      kernel(prepare(result, x._layout), x, y, z, scale)
   end
end

local function withValue(formula) return unary('x; y', formula) end
local function withTensor(formula) return binary('x, y', formula) end

local function byKind(integer, floating)
   return function(result, x, y)
      if x._kind.integer then integer(result, x, y) else floating(result, x, y) end
   end
end

local function checkDivisor(x, divisor)
   if x._kind.integer then reduce.checkDivisor(divisor) end
end

local function dividing(kernel)
   return function(result, x, y)
      checkDivisor(x, y)
      kernel(result, x, y)
   end
end

local WITH_VALUE, WITH_TENSOR = '[result:out] x:tensor value:real', '[result:out] x:tensor y:tensor'

-- Arithmetic ---------------------------------------------------------------------------------

local function additive(name, operator, help)
   local plain, scaled =
      withTensor('x' .. operator .. 'y'), binary('x, y; scale', 'x' .. operator .. 'scale * y')
   pointwise[name] = {value = withValue('x' .. operator .. 'y'), tensor = plain}
   declare{
      name = name, method = 'inplace', help = help,
      {WITH_VALUE, pointwise[name].value},
      {'[result:out] x:tensor [scale:real=1] y:tensor', function(result, x, scale, y)
         if scale == 1 then plain(result, x, y) else scaled(result, x, y, scale) end
      end},
   }
end
additive('add', '+', 'x + value, or x + scale * y.')
additive('csub', '-', 'x - value, or x - scale * y.')

-- Declares `name` with a number for y, and `cname` with a tensor.
local function pair(name, help, build, types)
   pointwise[name] = {value = build(withValue), tensor = build(withTensor)}
   declare{name = name, types = types, method = 'inplace', help = help:format('value'),
           {WITH_VALUE, pointwise[name].value}}
   declare{name = 'c' .. name, types = types, method = 'inplace', help = help:format('y'),
           {WITH_TENSOR, pointwise[name].tensor}}
end

pair('mul', 'Each element of x times %s.', function(with) return with('x * y') end)
pair('div', 'Each element of x divided by %s; integers truncate.', function(with)
   return dividing(with('x / y'))
end)
for _, name in ipairs{'fmod', 'mod'} do
   pair(name, 'The remainder of x divided by %s, with the sign of x.', function(with)
      return dividing(with('fmod(x, y)'))
   end)
end
pair('remainder', 'The remainder of x divided by %s, with the sign of the divisor.', function(with)
   local integer = with('local r = fmod(x, y) return r + y * ne(r, 0) * lt(bxor(r, y), 0)')
   return dividing(byKind(integer, with('x - y * floor(x / y)')))
end)

-- Shifts a real. A number's power of two is found once, and not for each element.
local function scaling(with, operator)
   if with == withTensor then return with('x ' .. operator .. ' 2 ^ y') end
   local scale = with('x ' .. operator .. ' y')
   return function(result, x, y) scale(result, x, 2 ^ y) end
end

pair('lshift', 'x shifted left by %s bits.', function(with)
   return byKind(with('lshift(x, y)'), scaling(with, '*'))
end)
pair('rshift', 'x shifted right by %s bits; integers count as unsigned.', function(with)
   return byKind(with('rshift(x, y)'), scaling(with, '/'))
end)
for _, word in ipairs{'and', 'or', 'xor'} do
   pair('bit' .. word, 'The bitwise ' .. word .. ' of x and %s.', function(with)
      return with('b' .. word .. '(x, y)')
   end, 'integer')
end

local SCALED_PAIR = '[result:out] x:tensor [scale:real=1] y:tensor z:tensor'
local addQuotient = scaledTernary('x + scale * y / z')
declare{name = 'addcmul', method = 'inplace', help = 'x + scale * y * z, element by element.',
        {SCALED_PAIR, scaledTernary('x + scale * y * z')}}
declare{name = 'addcdiv', method = 'inplace', help = 'x + scale * y / z, element by element.',
        {SCALED_PAIR, function(result, x, scale, y, z)
           checkDivisor(x, z)
           addQuotient(result, x, scale, y, z)
        end}}

declare{name = 'clamp', method = 'inplace', help = 'Each element brought between low and high.',
        {'[result:out] x:tensor low:real high:real',
         unary('x; low, high', 'where(lt(x, low), low, min(high, x))')}}

for _, name in ipairs{'min', 'max'} do
   local formula = name .. '(x, y)'
   local kernels = {value = withValue(formula), y = withTensor(formula)}
   local operation =
      {name = 'c' .. name, help = 'The ' .. name .. 'imum of each element and y or value.'}
   for _, other in ipairs{'y:tensor', 'value:real'} do
      local kernel = kernels[other:match('%a+')]
      operation[#operation + 1] =
         {'x:out ' .. other, function(x, y) kernel(x, x, y) end, only = 'method'}
      operation[#operation + 1] = {'[result:out] x:tensor ' .. other, kernel}
   end
   declare(operation)
end

for _, name in ipairs{'lt', 'le', 'gt', 'ge', 'eq', 'ne'} do
   local value, other = withValue(name .. '(x, y)'), withTensor(name .. '(x, y)')
   declare{
      name = name, help = '1 where x ' .. name .. ' y (or value) holds and 0 elsewhere.',
      {'[result:outByte] x:tensor value:real', value}, {'result:out x:tensor value:real', value},
      {'[result:outByte] x:tensor y:tensor', other}, {'result:out x:tensor y:tensor', other},
   }
end

-- Functions ----------------------------------------------------------------------------------

-- The same formula on plain numbers, computed in double.
local function onNumbers(parameters, formula)
   local kernel, cell = map('; ' .. parameters, formula), nil
   return function(a, b, c)
      cell = cell or tensor.new(kinds.Double, layouts.of(1))
      kernel(cell, a, b, c)
      return kinds.default.cast(item(cell))
   end
end

local function elementary(name, help, formula, types)
   formula = formula or name .. '(x)'
   pointwise[name] = unary('x', formula)
   declare{name = name, types = types or 'floating', method = 'inplace', help = help,
           {'[result:out] x:tensor', pointwise[name]},
           {'x:real', onNumbers('x', formula), only = 'function'}}
end

elementary('abs', 'The absolute value of each element.', nil, 'floating Int Long')
elementary('sign', '1, 0 or -1, by the sign of each element.', 'gt(x, 0) - lt(x, 0)', 'all')
elementary('neg', 'Each element negated.', '-x')
elementary('cinv', '1 / x for each element.', '1 / x')
elementary('sqrt', 'The square root of each element.')
elementary('rsqrt', '1 / sqrt(x) for each element.', '1 / sqrt(x)')
elementary('exp', 'e to the power of each element.')
elementary('log', 'The natural logarithm of each element.')
elementary('log1p', 'log(1 + x), accurate for small x.')
elementary('sigmoid', '1 / (1 + exp(-x)) for each element.', '1 / (1 + exp(-x))')
elementary('erf', 'The Gauss error function of each element.')
elementary('floor', 'Each element rounded down.')
elementary('ceil', 'Each element rounded up.')
elementary('round', 'Each element rounded to the nearest integer, halves away from zero.')
elementary('trunc', 'Each element rounded towards zero.')
elementary('frac', 'The fractional part of each element.', 'x - trunc(x)')
for _, entry in ipairs{{'sin', 'sine'}, {'cos', 'cosine'}, {'tan', 'tangent'}} do
   local name, word = entry[1], entry[2]
   elementary(name, 'The ' .. word .. ' of each element.')
   elementary('a' .. name, 'The inverse ' .. word .. ' of each element.')
   elementary(name .. 'h', 'The hyperbolic ' .. word .. ' of each element.')
end

declare{name = 'atan2', types = 'floating', method = 'inplace',
        help = 'The inverse tangent of x / y, in the quadrant that their signs give.',
        {WITH_TENSOR, withTensor('atan2(x, y)')},
        {'x:real y:real', onNumbers('x, y', 'atan2(x, y)'), only = 'function'}}

local LERP = 'x + weight * (y - x)'
declare{name = 'lerp', types = 'floating', method = 'inplace', help = LERP .. '.',
        {WITH_TENSOR .. ' weight:real', binary('x, y; weight', LERP)},
        {'x:real y:real weight:real', onNumbers('x, y, weight', LERP), only = 'function'}}

local power, powerOf = unary('x; y', 'x ^ y', powers), withValue('y ^ x')
declare{name = 'pow', types = 'floating', method = 'inplace',
        help = 'Each element to the power of value, or base to the power of each element.',
        {WITH_VALUE, power},
        {'[result:out] base:real x:tensor', function(result, base, x) powerOf(result, x, base) end},
        {'base:real value:real', onNumbers('x, y', 'x ^ y'), only = 'function'}}
declare{name = 'cpow', method = 'inplace', help = 'Each element of x to the power of that of y.',
        {WITH_TENSOR, withTensor('x ^ y')}}

declare{name = 'fill', types = 'all Half', help = 'Sets every element to value.',
        {'x:out value:real', copy.fill}}
declare{name = 'zero', help = 'Sets every element to 0.', {'x:out', copy.zero}}

pointwise.subtractFrom, pointwise.negate = withValue('y - x'), unary('x', '-x')

return pointwise
