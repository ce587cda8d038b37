-- Reading and writing where a mask is 1. A mask is a contiguous ByteTensor with an element for
-- each of `x`, in row-major order. What is written overlaps nothing that is read.
local fold = require '_ops.fold'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local tensor = require '_tensor'
local define = require('_ops').define
local fail = require('_host.errors').fail
local flat = require('_ops.reduce').flat
local pointer, keep = tensor.pointer, tensor.keep
local tonumber, floor, bor = tonumber, math.floor, bit.bor

local masked = {}

local largest = fold('x', 'x', 'max')

local function countOnes(mask)
   local data, total, bits = pointer(mask), 0, 0
   for i = 0, mask._layout.count - 1 do total, bits = total + data[i], bor(bits, data[i]) end
   keep(mask)
   if bits > 1 then fail('a mask can hold only 0 and 1, got %d', largest(false, mask)) end
   return total
end

---The number of ones. Any value but 0 and 1 is an error.
masked.count = define('masked.count', 'mask', countOnes)

-- A mask's bits are unpredictable, so the loops avoid branching on them.

local compress = loop.typed[[function(x, mask, result)
   local from, bits, to = pointer(x), pointer(mask), pointer(result)
   local i, filled, count, step = 0, 0, result._layout.count, result._layout.step
   while filled < count do
      to[filled * step] = from[i]
      i, filled = i + 1, filled + bits[i]
   end
   keep(x, mask, result)
end]]

---The chosen elements of a contiguous `x`, into a vector of `masked.count(mask)` elements.
masked.select = define('masked.select', 'x, mask, result:write', function(x, mask, result)
   compress[x._kind](x, mask, result)
end)

-- Two cells to choose from, and one for a value. They are made once: allocating such a tiny array
-- in compiled code corrupted LuaJIT's heap.
local cells = lazy(function(kind) return kind.array(3) end)

local expand = loop.typed([[function(x, mask, ones, from, step)
   local to, bits, layout = pointer(x), pointer(mask), x._layout
   local i, used, choice = 0, 0, cells[x._kind]
   while used < ones do
      local place, bit = offset(layout, i), bits[i]
      choice[0], choice[1] = to[place], from[used * step]
      to[place] = choice[bit]
      i, used = i + 1, used + bit
   end
   keep(x, mask)
end]], {cells = cells})

---The chosen elements of `x` become the first ones of `source`. It checks the mask.
masked.copy = define('masked.copy', 'x:update, mask, source', function(x, mask, source)
   local ones = countOnes(mask)
   if source._layout.count < ones then
      fail('the mask has %.14g ones, but the source has only %.14g elements',
           ones, source._layout.count)
   end
   if ones == 0 then return end
   source = flat(source)
   expand[x._kind](x, mask, ones, pointer(source), source._layout.step)
   keep(source)
end)

---The chosen elements of `x` become `value`. It checks the mask.
masked.fill = define('masked.fill', 'x:update, mask, value', function(x, mask, value)
   local ones, cell = countOnes(mask), cells[x._kind] + 2
   x._kind.store(cell, 0, value)
   if ones > 0 then expand[x._kind](x, mask, ones, cell, 0) end
end)

---The subscripts of each one, into a matrix of Long with `masked.count(mask)` rows.
masked.subscripts = define('masked.subscripts', 'mask, result:write', function(mask, result)
   local bits, to, size, layout = pointer(mask), pointer(result), mask._layout.size, result._layout
   local rows, pitch, step = layout.length, layout.pitch, layout.stride[2]
   local i, found = 0, 0
   while found < rows do
      to[found * pitch] = i
      i, found = i + 1, found + bits[i]
   end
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
