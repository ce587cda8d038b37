-- Reading and writing through indices, which count from 1 and have passed `indexed.check`.
-- Sizes agree, and what is written overlaps nothing that is read.
local bytes = require '_tensor.bytes'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local Byte = require('_tensor.kinds').Byte
local cast = require('ffi').cast
local define = require('_ops').define
local fail = require('_host.errors').fail
local view, pointer, keep, without = tensor.view, tensor.pointer, tensor.keep, layouts.without
local tonumber, bor, min = tonumber, bit.bor, math.min
local copyBytes, transposed = bytes.copy, tensor.transposed

local indexed = {}

local function checkEach(index, size, dim)
   local data, count = pointer(index), index._layout.count
   -- Four at a time, for as long as no distance from an end is negative.
   local passed, last = 0, size + 0LL
   for i = 0, count - 4, 4 do
      local a, b, c, d = data[i], data[i + 1], data[i + 2], data[i + 3]
      if bor(a - 1, b - 1, c - 1, d - 1, last - a, last - b, last - c, last - d) < 0 then break end
      passed = i + 4
   end
   for i = passed, count - 1 do
      local value = tonumber(data[i])
      if value < 1 or value > size then
         fail('index out of range: got %.14g, and dimension %d has size %.14g', value, dim, size)
      end
   end
   keep(index)
end

local strays = fold('x; size', 'rshift(bor(x - 1, size - x), 63)', 'sum')

---Raises an error unless each element of the contiguous `index` is from 1 to `size`, which is
---that of dimension `dim`.
indexed.check = define('indexed.check', 'index, size, dim', {
   {
      name = 'formula',
      suits = function(index)
         return index._layout.count >= simd.SERIAL_FROM and simd.hasIntegers()
      end,
      run = function(index, size, dim)
         if strays(false, index, size) ~= 0 then checkEach(index, size, dim) end
      end,
   },
   {name = 'loop', run = checkEach},
})

---The only element of a tensor of doubles.
indexed.item = define('indexed.item', 'x', function(x) return pointer(x)[0] end)

local function alongLanes(statement)
   return loop.lanes('x, index, other',
                     'each i of index { local j = index[i] - 1 ' .. statement .. ' }')
end

local GATHER, SCATTER = 'other[i] = x[j]', 'x[j] = other[i]'
local gather, scatter = alongLanes(GATHER), alongLanes(SCATTER)
local addEach = alongLanes('x[j] = x[j] + other[i]')
local scatterValue = loop.lanes('x, index; value', 'each i of index { x[index[i] - 1] = value }')

local SHORTEST_ROW = 16

local function suitsSerial(_, _, index)
   return index._layout.count >= simd.SERIAL_FROM and simd.available()
end

local function hasLongRows(dim, x)
   local layout = x._layout
   return dim < layout.dim and layout.stride[layout.dim] == 1
      and layout.size[layout.dim] >= SHORTEST_ROW and not layouts.overlapsItself(layout)
end

-- Lanes across the rows would take each element from another line of the cache.
local function byRows(kernel, dim, x, index, other)
   local layout = index._layout
   local first = layouts.expanded(layouts.narrowed(x._layout, dim, 1), layout)
   tensor.check(x)
   kernel(layout.dim, view(x, first), index, tensor.slices(other, dim, 0, layout.size[dim]),
          x._layout.stride[dim])
end

local function rowsOrLanes(task, statement, laneKernel)
   -- Along a row, `j` is the same place in the chosen slice.
   local rowKernel = loop.lanes('x, index, other; pitch',
      'each i of index { local j = i + (index[i] - 1) * pitch ' .. statement .. ' }')
   return {
      {name = 'serial', suits = suitsSerial, run = function(dim, x, index, other)
         if hasLongRows(dim, x) then
            byRows(simd.serial[task], dim, x, index, other)
         else
            simd.serial[task](dim, x, index, other)
         end
      end},
      {name = 'rows', suits = hasLongRows, run = function(dim, x, index, other)
         byRows(rowKernel, dim, x, index, other)
      end},
      {name = 'lanes', run = laneKernel},
   }
end

---In each lane along `dim`, `result[i] = x[index[i]]`.
indexed.gather =
   define('indexed.gather', 'dim, x, index, result:write', rowsOrLanes('gather', GATHER, gather))

---In each lane along `dim`, `x[index[i]] = source[i]`, or `value`. The last of equal indices wins.
indexed.scatter = define('indexed.scatter', 'dim, x:update, index, source',
                         rowsOrLanes('scatter', SCATTER, scatter))

local single, SHARED_FROM = scratch(), 2 ^ 15

indexed.scatterValue = define('indexed.scatterValue', 'dim, x:update, index, value', {
   {
      name = 'serial',
      -- A Lua loop is quicker on one run of lanes, until threads pay, but slow to start many.
      suits = function(dim, x, index)
         local lanes = without(x._layout, dim)
         return (not lanes.step or lanes.count > 1 and index._layout.count >= SHARED_FROM)
            and suitsSerial(dim, x, index)
      end,
      run = function(dim, x, index, value)
         local source = copy.fill(single(x._kind, layouts.of(1)), value)
         indexed.scatter(dim, x, index, tensor.repeated(source, index._layout, 0))
      end,
   },
   {name = 'lanes', run = scatterValue},
})

local scatterAdd = define('indexed.scatterAdd', 'dim, x:update, index, source', {
   {
      name = 'serial',
      suits = function(dim, x, index) return x._kind.floating and suitsSerial(dim, x, index) end,
      run = function(dim, x, index, source) simd.serial.scatterAdd(dim, x, index, source) end,
   },
   {name = 'lanes', run = addEach},
})

local SHORTEST_SLICE, SHORTEST_OF_INTEGERS = 8, 16
local FEW_SLICES, LONG_SLICE = 4, 128

-- Whole slices move faster than lanes, unless they are short or the lanes lie along memory and
-- take more than a few elements.
local function prefersLanes(dim, x, index)
   local slice = without(x._layout, dim)
   local shortest = x._kind.integer and SHORTEST_OF_INTEGERS or SHORTEST_SLICE
   if slice.count < shortest then return true end
   if slice.reach == 1 and slice.count >= LONG_SLICE then return false end
   return x._layout.stride[dim] == 1
      and (index._layout.count > FEW_SLICES or slice.count < LONG_SLICE)
end

local function byLanes(kernel)
   return {
      name = 'lanes',
      suits = function(dim, x, index, other)
         return prefersLanes(dim, x, index)
            and without(x._layout, dim).shape == without(other._layout, dim).shape
      end,
      run = function(dim, x, index, other)
         kernel(dim, x, tensor.repeated(index, other._layout, dim), other)
      end,
   }
end

local function bySlices(kernel)
   return {name = 'slices', run = function(dim, x, index, other)
      local chosen, own = view(x, without(x._layout, dim)), view(other, without(other._layout, dim))
      local data, stride, ownStride =
         pointer(index), x._layout.stride[dim], other._layout.stride[dim]
      tensor.check(x)
      tensor.check(other)
      for i = 0, index._layout.count - 1 do
         chosen._offset = x._offset + (tonumber(data[i]) - 1) * stride
         own._offset = other._offset + i * ownStride
         kernel(chosen, own)
      end
      keep(index)
   end}
end

local function copySlice(to, from)
   if to._layout.contiguous and from._layout.contiguous then
      copyBytes(pointer(to), pointer(from), to._layout.count * to._kind.bytes)
   else
      copy.into(to, from)
   end
end

local function readRows(_, x, index, result)
   local from, to = cast(Byte.pointer, pointer(x)), cast(Byte.pointer, pointer(result))
   local rows, pitch = pointer(index), x._layout.pitch * x._kind.bytes
   local length = x._layout.tail.count * x._kind.bytes
   for i = 0, index._layout.count - 1 do
      copyBytes(to + i * length, from + (rows[i] - 1) * pitch, length)
   end
   keep(x, index, result)
end

local function hasRows(dim, x, _, result)
   local row = x._layout.tail
   return dim == 1 and row.count > 1 and row.contiguous and result._layout.contiguous
end

-- In bytes and in rows. Fewer would not repay compiling a kernel.
local SHORTEST_GATHERED, FEWEST_GATHERED = 4, 16
local gatherRows

local SHORTEST_TURNED = 128
local turnedResults = scratch()

-- A transposed matrix is read as it lies, since a copy crosses rows far quicker than a loop does.
local turned = {
   name = 'turned',
   suits = function(_, x, _, result)
      local from, to = x._layout, result._layout
      return from.dim == 2 and from.pitch == 1 and from.stride[2] > 1 and to.contiguous
         and min(to.length, to.size[2]) >= SHORTEST_TURNED
   end,
   run = function(dim, x, index, result)
      local asItLies = turnedResults(x._kind, layouts.transposed(result._layout, 1, 2))
      indexed.readSlices(3 - dim, transposed(x), index, asItLies)
      copy.into(result, transposed(asItLies))
   end,
}

---Slice `i` of `result` along `dim` becomes slice `index[i]` of `x`. Here and below, the index is
---a contiguous vector.
indexed.readSlices = define('indexed.readSlices', 'dim, x, index, result:write', {
   {
      name = 'simd',
      suits = function(dim, x, index, result)
         return index._layout.count >= FEWEST_GATHERED and hasRows(dim, x, index, result)
            and x._layout.tail.count * x._kind.bytes >= SHORTEST_GATHERED and simd.available()
      end,
      run = function(_, x, index, result)
         gatherRows = gatherRows or require '_backend.simd.gather'
         gatherRows(x, index, result)
      end,
   },
   {name = 'rows', suits = hasRows, run = readRows},
   turned,
   byLanes(indexed.gather),
   bySlices(function(chosen, own) copySlice(own, chosen) end),
})

local add = map('x, y', 'x + y')

---Slice `index[i]` of `x` along `dim` becomes slice `i` of `source`, has it added, or is filled.
indexed.writeSlices = define('indexed.writeSlices', 'dim, x:update, index, source',
                             {byLanes(indexed.scatter), bySlices(copySlice)})
indexed.addSlices = define('indexed.addSlices', 'dim, x:update, index, source', {
   byLanes(scatterAdd), bySlices(function(chosen, own) add(chosen, chosen, own) end),
})
indexed.fillSlices = define('indexed.fillSlices', 'dim, x:update, index, value', {
   {name = 'lanes', suits = prefersLanes, run = function(dim, x, index, value)
      local slices = layouts.narrowed(x._layout, dim, index._layout.count)
      indexed.scatterValue(dim, x, tensor.repeated(index, slices, dim), value)
   end},
   {name = 'slices', run = function(dim, x, index, value)
      local data, slice, stride = pointer(index), without(x._layout, dim), x._layout.stride[dim]
      tensor.check(x)
      for i = 0, index._layout.count - 1 do
         copy.fill(view(x, slice, (tonumber(data[i]) - 1) * stride), value)
      end
      keep(index)
   end},
})

return indexed
