-- Reading and writing where a mask is 1. A mask is a contiguous ByteTensor with an element for
-- each of `x`, in row-major order. What is written overlaps nothing that is read.
local ffi = require 'ffi'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local Long = require('_tensor.kinds').Long
local define = require('_ops').define
local fail = require('_host.errors').fail
local flat = require('_ops.reduce').flat
local pointer, keep = tensor.pointer, tensor.keep
local tonumber, floor = tonumber, math.floor
local band, bnot, bor, rshift = bit.band, bit.bnot, bit.bor, bit.rshift

local masked = {}

local largest = fold('x', 'x', 'max')

-- A mask is read eight elements at a time, as a word, and words of zeros are passed over. Within
-- a word the bits are unpredictable, so the loops avoid branching on them.
local function wordsOf(bits) return (ffi.cast(Long.pointer, bits)) end

local EACH_BYTE = 0x0101010101010101LL

local function countOnes(mask)
   local bits, count = pointer(mask), mask._layout.count
   local words, total, seen = wordsOf(bits), 0LL, 0LL
   -- The product adds up the bytes of a word in its highest.
   for first = 0, floor(count / 32) * 4 - 1, 4 do
      local a, b, c, d = words[first], words[first + 1], words[first + 2], words[first + 3]
      total, seen = total + rshift((a + b + c + d) * EACH_BYTE, 56), bor(seen, a, b, c, d)
   end
   for i = count - count % 32, count - 1 do total, seen = total + bits[i], bor(seen, bits[i]) end
   keep(mask)
   if band(seen, bnot(EACH_BYTE)) ~= 0 then
      fail('a mask can hold only 0 and 1, got %d', largest(false, mask))
   end
   return (tonumber(total))
end

---The number of ones. Any value but 0 and 1 is an error.
masked.count = define('masked.count', 'mask', countOnes)

-- Runs `statement` for each `i` up to the mask's `last` one, if it is a one or near one. `bit` is
-- the mask's element, and `used` counts the ones before it. The mask must have some.
local WALK = [[function(mask, to, from, step)
   local bits, last, done = pointer(mask), mask._layout.count - 1, 0
   local words = wordsOf(bits)
   while last >= 8 and wordsOf(bits + last - 7)[0] == 0 do last = last - 8 end
   while bits[last] == 0 do last = last - 1 end
   local whole = floor(last / 8)
   -- A 64-bit value that outlived a turn would be allocated at each branch.
   for turn = 0, whole - 1 do
      local word = words[turn]
      if word ~= 0 then
         local first, used, stop, step = 8LL * turn, done + 0LL, last + 0LL, step + 0LL
         <<0,7:do
            local i, bit = first + @, band(rshift(word, 8 * @), 1)
            $statement
            used = used + bit
         end >>
         done = tonumber(used)
      end
   end
   for i = 8 * whole, last do
      local bit, used, stop = bits[i], done, last + 0LL
      $statement
      done = done + bit
   end
   keep(mask)
end]]

local function walker(statement)
   return loop.typed((WALK:gsub('%$statement', statement)),
                     {wordsOf = wordsOf, floor = floor, band = band, rshift = rshift})
end

-- What is written for a zero is written over by a later one.
local compress, locate = walker 'to[used * step] = from[i]', walker 'to[used * step] = i'
local expand = walker 'to[stop + band(i - stop, -bit)] = from[used * step]'

---The chosen elements of a contiguous `x`, into a vector of `masked.count(mask)` elements.
masked.select = define('masked.select', 'x, mask, result:write', function(x, mask, result)
   if result._layout.count == 0 then return end
   compress[x._kind](mask, pointer(result), pointer(x), result._layout.step)
   keep(x, result)
end)

local scattered = loop.typed[[function(mask, x, from, step)
   local to, bits, layout, used = pointer(x), pointer(mask), x._layout, 0
   for i = 0, layout.count - 1 do
      if bits[i] == 1 then to[offset(layout, i)], used = from[used * step], used + 1 end
   end
   keep(mask)
end]]

local function spread(x, mask, from, step)
   local layout = x._layout
   if layout.contiguous then
      expand[x._kind](mask, pointer(x), from, step)
   elseif layouts.overlapsItself(layout) then
      scattered[x._kind](mask, x, from, step)
   else
      local packed = copy.clone(x)
      spread(packed, mask, from, step)
      copy.into(x, packed)
   end
   keep(x)
end

---The chosen elements of `x` become the first ones of `source`. It checks the mask.
masked.copy = define('masked.copy', 'x:update, mask, source', function(x, mask, source)
   local ones = countOnes(mask)
   if source._layout.count < ones then
      fail('the mask has %.14g ones, but the source has only %.14g elements',
           ones, source._layout.count)
   end
   if ones == 0 then return end
   source = flat(source)
   spread(x, mask, pointer(source), source._layout.step)
   keep(source)
end)

-- Made once: allocating such a tiny array in compiled code corrupted LuaJIT's heap.
local cells = lazy(function(kind) return kind.array(1) end)

local choose, conditions = map('x, chosen; value', 'where(chosen, value, x)'), scratch()
-- A formula visits every element, but several at once.
local REALS_FROM, FORMULA_UP_TO, LEAST_SHARE = 64, 2 ^ 23, 1 / 32

-- A mask that repeats would first have to be written out for the loop.
local function suitsFormula(x, distinct, ones)
   local kind, count, size = x._kind, x._layout.count, distinct._layout.count
   return (kind.floating and count >= REALS_FROM
           or kind.integer and count >= simd.INTEGERS_FROM and simd.hasIntegers())
      and size <= FORMULA_UP_TO and (size < count or ones >= LEAST_SHARE * count)
      and not layouts.overlapsItself(x._layout) and simd.available()
end

---The chosen elements of `x` become `value`. It checks the mask, which may have any strides.
masked.fill = define('masked.fill', 'x:update, mask, value', function(x, mask, value)
   local distinct = copy.distinct(mask)
   local ones, cell = countOnes(distinct), cells[x._kind]
   if ones == 0 then return end
   if suitsFormula(x, distinct, ones) then
      local chosen = copy.into(conditions(x._kind, distinct._layout), distinct)
      choose(x, x, tensor.view(chosen, layouts.expanded(chosen._layout, mask._layout)), value)
   else
      x._kind.store(cell, 0, value)
      spread(x, distinct._layout.count < x._layout.count and copy.clone(mask) or distinct, cell, 0)
   end
end)

---The subscripts of each one, into a matrix of Long with `masked.count(mask)` rows.
masked.subscripts = define('masked.subscripts', 'mask, result:write', function(mask, result)
   local to, size, layout = pointer(result), mask._layout.size, result._layout
   local rows, pitch, step = layout.length, layout.pitch, layout.stride[2]
   locate[Long](mask, to, nil, pitch)
   -- The first column holds what is left of each position, as the later ones are divided out.
   for d = mask._layout.dim, 1, -1 do
      for row = 0, rows - 1 do
         local position = tonumber(to[row * pitch])
         local rest = floor(position / size[d])
         to[row * pitch] = rest
         to[row * pitch + (d - 1) * step] = position - rest * size[d] + 1
      end
   end
   keep(mask, result)
end)

return masked
