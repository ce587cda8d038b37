-- Reading and writing through indices and masks. Indices count from 1 and have been checked,
-- sizes agree, and what is written overlaps nothing that is read.
local bytes = require '_tensor.bytes'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local map = require '_ops.map'
local tensor = require '_tensor'
local view, pointer, keep, without = tensor.view, tensor.pointer, tensor.keep, layouts.without
local tonumber, floor, bor, copyBytes = tonumber, math.floor, bit.bor, bytes.copy

local indexed = {}

---The first index outside 1 to `size`, if there is one.
---@param index Tensor contiguous
---@param size integer
---@return number?
function indexed.firstOutside(index, size)
   local data = pointer(index)
   for i = 0, index._layout.count - 1 do
      local value = tonumber(data[i])
      if value < 1 or value > size then return value end
   end
   keep(index)
end

local function alongLanes(statement)
   return loop.lanes('x, index, other',
                       'for i = 0, indexSize - 1 do local j = index[i] - 1 ' .. statement .. ' end')
end

---`kernel(dim, x, index, other)`: `other[i]` pairs with `x[index[i]]` in each lane.
indexed.gather = alongLanes('other[i] = x[j]')
indexed.scatter = alongLanes('x[j] = other[i]')
local scatterAdd = alongLanes('x[j] = x[j] + other[i]')

local SHORTEST_SLICE = 8

-- Whole slices move faster than lanes, unless they are short or the lanes lie along memory.
local function bySlices(laneKernel, sliceKernel)
   return function(dim, x, index, other)
      local slice, otherSlice = without(x._layout, dim), without(other._layout, dim)
      local stride, otherStride = x._layout.stride[dim], other._layout.stride[dim]
      if slice.shape == otherSlice.shape and (slice.count < SHORTEST_SLICE or stride == 1) then
         return laneKernel(dim, x, tensor.repeated(index, other._layout, dim), other)
      end
      local data, chosen, own = pointer(index), view(x, slice), view(other, otherSlice)
      tensor.check(x)
      tensor.check(other)
      for i = 0, index._layout.count - 1 do
         chosen._offset = x._offset + (tonumber(data[i]) - 1) * stride
         own._offset = other._offset + i * otherStride
         sliceKernel(chosen, own)
      end
      keep(index)
   end
end

local function copySlice(to, from)
   if to._layout.contiguous and from._layout.contiguous then
      copyBytes(pointer(to), pointer(from), to._layout.count * to._kind.bytes)
   else
      copy.into(to, from)
   end
end

local add = map('x, y', 'x + y')

local readAnySlices = bySlices(indexed.gather, function(chosen, own) copySlice(own, chosen) end)

local readRows = loop.typed([[function(x, index, other, width)
   local from, rows, to, pitch = pointer(x), pointer(index), pointer(other), x._layout.pitch
   local bytes = width * x._kind.bytes
   for i = 0, index._layout.count - 1 do
      copyBytes(to + i * width, from + (rows[i] - 1) * pitch, bytes)
   end
   keep(x, index, other)
end]], {copyBytes = copyBytes})

---`kernel(dim, x, index, other)`: slice `i` of `other` pairs with slice `index[i]` of `x`.
---The index is a contiguous vector.
function indexed.readSlices(dim, x, index, other)
   local row = x._layout.tail
   if dim == 1 and row.count > 2 and row.contiguous and other._layout.contiguous then
      return readRows[x._kind](x, index, other, row.count)
   end
   readAnySlices(dim, x, index, other)
end

indexed.writeSlices = bySlices(indexed.scatter, copySlice)
indexed.addSlices = bySlices(scatterAdd, function(chosen, own) add(chosen, chosen, own) end)

---The number of ones in a mask, or nothing if it holds any value but 0 and 1.
---@param mask Tensor contiguous
---@return integer?
function indexed.countOnes(mask)
   local data, total, bits = pointer(mask), 0, 0
   for i = 0, mask._layout.count - 1 do total, bits = total + data[i], bor(bits, data[i]) end
   keep(mask)
   return bits <= 1 and total or nil
end

-- Masks are contiguous. Their bits are unpredictable, so the loops avoid branching on them.

---`[kind](x, mask, result)`, where `x` is contiguous and `result` has an element for each one.
indexed.compress = loop.typed[[function(x, mask, result)
   local from, bits, to = pointer(x), pointer(mask), pointer(result)
   local i, filled, count, step = 0, 0, result._layout.count, result._layout.step
   while filled < count do
      to[filled * step] = from[i]
      i, filled = i + 1, filled + bits[i]
   end
   keep(x, mask, result)
end]]

---`[kind](x, mask, source, ones)`, where the vector `source` has at least `ones` elements.
indexed.expand = loop.typed[[function(x, mask, source, ones)
   local to, bits, from, layout = pointer(x), pointer(mask), pointer(source), x._layout
   local i, used, step, choice = 0, 0, source._layout.step, x._kind.array(2)
   while used < ones do
      local place, bit = offset(layout, i), bits[i]
      choice[0], choice[1] = to[place], from[used * step]
      to[place] = choice[bit]
      i, used = i + 1, used + bit
   end
   keep(x, mask, source)
end]]

---Writes a row of subscripts for each one in a mask.
---@param mask Tensor
---@param result Tensor a matrix of Long
function indexed.subscripts(mask, result)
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
end

return indexed
