-- Integer formulas in generated code, against the loop, which computes in 64 bits.
local check = require 'check'
local formula = require '_tensor.formula'
local kinds = require '_tensor.kinds'
local loop = require '_backend.loop.formula'
local simd = require '_backend.simd.formula'

if not (require('_backend.simd').available() and require('_backend.simd.target').integers) then
   return check.skip('no kernels for integers')
end

local INTEGERS = kinds.named('integer')

-- Any bits, with the extremes and equal values common among them.
local function sample(kind, count)
   local t = torch[kind.name .. 'Tensor'](count)
   local data, sign = t:data(), bit.lshift(1LL, 8 * kind.bytes - 1)
   local edges = {0, 1, -1, 2, sign, sign - 1}
   for i = 0, count - 1 do
      data[i] = edges[torch.random(12)] or bit.lshift(0LL + torch.random(), 32) + torch.random()
   end
   return t
end

local function variantOf(text, kind, resultKind, reducer)
   return {
      program = formula.compile('x, y; s', text), kind = kind, resultKind = resultKind,
      reducer = reducer, copy = require '_ops.copy',
   }
end

local function compare(text, kind, resultKind)
   local variant = variantOf(text, kind, resultKind)
   local fast, slow = simd.map(variant), loop.map(variant)
   local label = ('%s from %s to %s'):format(text, kind.name, resultKind.name)
   for _, shape in ipairs{{1, 255}, {9, 37}} do
      local rows, columns = shape[1], shape[2]
      local function inner(t) return t:view(rows, columns + 1):narrow(2, 1, columns) end
      local count = rows * (columns + 1)
      local x, y = inner(sample(kind, count)), inner(sample(kind, count))
      if text:find('/') or text:find('fmod') then y[y:eq(0)] = -1 end
      local got = torch[resultKind.name .. 'Tensor'](count):fill(7)
      local wanted, scalar = got:clone(), rows == 1 and 200 or -3
      fast.run(inner(got), x, y, scalar, assert(fast.suits(inner(got), x, y), label))
      slow.run(inner(wanted), x, y, scalar)
      check.truthy(torch.serialize(got) == torch.serialize(wanted), label)
   end
end

check.case('arithmetic wraps as the type does', function()
   for _, kind in ipairs(INTEGERS) do
      for _, text in ipairs{
         'x + s * y', 'x * y - 3', '-x', 'abs(x)', 'min(x, y)', 'max(x, s)', 's', 'where(x, y, s)',
         'bor(band(x, y), bxor(x, s))', 'where(lt(x, s), s, min(y, x))', 'lshift(x, y)',
         'rshift(x, y)', 'rshift(x + y, s)', 'lshift(x, 3) + y',
      } do
         compare(text, kind, kind)
      end
   end
end)

check.case('comparisons give bytes', function()
   for _, kind in ipairs(INTEGERS) do
      for name in ('lt le gt ge eq ne'):gmatch('%a+') do
         compare(name .. '(x, y)', kind, kinds.Byte)
      end
      compare('ge(x, s)', kind, kind)
   end
end)

check.case('quotients and remainders of up to 32 bits', function()
   for _, kind in ipairs(kinds.named('Byte Char Short Int')) do
      for _, text in ipairs{'x / y', 'x / s', 'fmod(x, y)', 'lt(bxor(fmod(x, s), y), 0)'} do
         compare(text, kind, kind)
      end
   end
end)

check.case('casts keep the value, or its low bits', function()
   for _, kind in ipairs(INTEGERS) do
      for _, resultKind in ipairs(kinds.named(kind == kinds.Long and 'integer' or 'all')) do
         compare('x', kind, resultKind)
      end
   end
end)

local function compareTotals(text, reducer, x, y)
   local variant = variantOf(text, x._kind, kinds.Long, reducer)
   local fast, slow = simd.fold(variant), loop.fold(variant)
   local label = ('%s of %s in %s'):format(reducer, text, x:type())
   for _, groups in ipairs{1, x:size(1)} do
      local got, wanted = torch.LongTensor(groups), torch.LongTensor(groups)
      fast.run(got, x, y, -3, assert(fast.suits(got, x, y), label))
      slow.run(wanted, x, y, -3)
      check.truthy(torch.serialize(got) == torch.serialize(wanted), label)
   end
   check.equal(fast.run(false, x, y, -3, fast.suits(false, x, y)), slow.run(false, x, y, -3), label)
end

check.case('totals have 64 bits, along rows, down columns and on several threads', function()
   for _, kind in ipairs(INTEGERS) do
      for _, shape in ipairs{{9, 37}, {70, 3}, {301, 1000}} do
         local x, y = sample(kind, shape[1] * shape[2]), sample(kind, shape[1] * shape[2])
         x, y = x:view(unpack(shape)), y:view(unpack(shape))
         for text, reducer in pairs{
            ['x * y'] = 'sum', ['ne(x, y)'] = 'sum', ['bor(x, 1)'] = 'prod', x = 'min',
            ['abs(x - y) * s'] = 'max', ['rshift(x + s, 5)'] = 'sum',
         } do
            compareTotals(text, reducer, x, y)
            compareTotals(text, reducer, x:t(), y:t())
         end
      end
   end
end)

check.case('a value that may have wrapped is neither compared, divided nor widened', function()
   for _, text in ipairs{'gt(x + y, s)', 'max(x * y, s)', 'where(x + y, x, y)', '(x + y) / s'} do
      check.equal(simd.map(variantOf(text, kinds.Byte, kinds.Byte)), nil, text)
   end
   check.equal(simd.map(variantOf('x + y', kinds.Byte, kinds.Int)), nil)
   compare('gt(x + y, s)', kinds.Long, kinds.Byte)
end)

check.case('strided and repeated operands, on several threads', function()
   local x = sample(kinds.Short, 300000):view(300, 1000)
   local y, row = x:t():contiguous():t(), x[1]:view(1, -1):expandAs(x)
   local wanted = (x:double() + row:double() + y:double()):long():short()
   check.truthy(torch.add(x, row):add(y):equal(wanted))
end)

check.done()
