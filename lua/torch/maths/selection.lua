-- Reading and writing the elements that indices or a mask choose. Nothing is written until every
-- index has been checked.
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local indexed = require '_ops.indexed'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local masked = require '_ops.masked'
local operands = require 'torch.maths.operands'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local dimension = require('torch.arguments').dimension
local fail = require('_host.errors').fail
local apart, contiguous, prepare = operands.apart, copy.contiguous, tensor.prepare
local narrowed, without, EMPTY = layouts.narrowed, layouts.without, layouts.EMPTY

-- `apart` for a target that keeps its size, and so may share a storage with the operand.
local function clearOf(operand, target)
   return overlap.any(operand, target) and copy.clone(operand) or operand
end

local function inRange(index, x, dim)
   indexed.check(copy.distinct(index), x._layout.size[dim], dim)
   return index
end

-- Slices --------------------------------------------------------------------------------------

local function sliceIndex(index, x, dim)
   if index._layout.dim ~= 1 then
      fail('the index must be a vector, but its size is %s', index._layout.shape)
   end
   return inRange(contiguous(index), x, dim)
end

declare{name = 'index', inTorch = false, help = 'A copy of the slices of dim that index lists.',
        {'[result:out] x:tensor dim:integer index:Long', function(result, x, dim, index)
           dim = dimension(x, dim)
           index = apart(sliceIndex(index, x, dim), result)
           x = operands.prepareAlong(result, x, dim, index._layout.count)
           indexed.readSlices(dim, x, index, result)
        end}}

local function fromSlices(kernel)
   return function(x, dim, index, source)
      dim = dimension(x, dim)
      index = sliceIndex(index, x, dim)
      local to, from = x._layout, source._layout
      if from.size[dim] ~= index._layout.count or (to.dim == 1) ~= (from.dim == 1)
         or without(to, dim).count ~= without(from, dim).count then
         fail('inconsistent tensor size: expected a source of size %s, got %s',
              narrowed(to, dim, index._layout.count).shape, from.shape)
      end
      kernel(dim, x, clearOf(index, x), clearOf(source, x))
   end
end

declare{name = 'indexCopy', inTorch = false,
        help = 'Copies the slices of source to the slices of dim that index lists.',
        {'x:out dim:integer index:Long source:tensor', fromSlices(indexed.writeSlices)}}

declare{name = 'indexAdd', inTorch = false,
        help = 'Adds the slices of source to the slices of dim that index lists.',
        {'x:out dim:integer index:Long source:tensor', fromSlices(indexed.addSlices)}}

declare{name = 'indexFill', inTorch = false, help = 'Fills the slices of dim that index lists.',
        {'x:out dim:integer index:Long value:real', function(x, dim, index, value)
           dim = dimension(x, dim)
           indexed.fillSlices(dim, x, clearOf(sliceIndex(index, x, dim), x), value)
        end}}

-- Single elements -----------------------------------------------------------------------------

local function checkLanes(other, what, x, dim)
   local own, layout = other._layout, x._layout
   if own.dim ~= layout.dim or without(own, dim).shape ~= without(layout, dim).shape then
      fail('inconsistent tensor size: the %s is %s, and must match %s except in dimension %d',
           what, own.shape, layout.shape, dim)
   end
end

local function laneIndex(index, x, dim)
   checkLanes(index, 'index', x, dim)
   return inRange(index, x, dim)
end

declare{name = 'gather', help = 'The elements at the places along dim that index gives.',
        {'[result:out] x:tensor dim:integer index:Long', function(result, x, dim, index)
           dim = dimension(x, dim)
           index, x = apart(laneIndex(index, x, dim), result), apart(x, result)
           indexed.gather(dim, x, index, prepare(result, index._layout))
        end}}

local function scatter(x, dim, index, source)
   dim = dimension(x, dim)
   index = laneIndex(index, x, dim)
   checkLanes(source, 'source', x, dim)
   if source._layout.size[dim] < index._layout.size[dim] then
      fail('inconsistent tensor size: the source is %s, smaller than the index, %s',
           source._layout.shape, index._layout.shape)
   end
   indexed.scatter(dim, x, clearOf(index, x), clearOf(source, x))
end

declare{name = 'scatter', help = 'Writes source or value to the places along dim that index gives.',
        {'x:out dim:integer index:Long source:tensor', scatter},
        {'x:out dim:integer index:Long value:real', function(x, dim, index, value)
           dim = dimension(x, dim)
           indexed.scatterValue(dim, x, clearOf(laneIndex(index, x, dim), x), value)
        end}}

-- Masks ---------------------------------------------------------------------------------------

local function fitting(mask, x)
   if mask._layout.count ~= x._layout.count then
      fail('inconsistent tensor size: the mask is %s and the tensor is %s',
           mask._layout.shape, x._layout.shape)
   end
   return mask
end

declare{name = 'maskedSelect', inTorch = false, help = 'A vector of the elements where mask is 1.',
        {'[result:out] x:tensor mask:Byte', function(result, x, mask)
           mask = contiguous(fitting(mask, x))
           local ones = masked.count(mask)
           x, mask = apart(contiguous(x), result), apart(mask, result)
           prepare(result, ones > 0 and layouts.of(ones) or EMPTY)
           masked.select(x, mask, result)
        end}}

declare{name = 'maskedCopy', inTorch = false,
        help = 'Copies the first elements of source to the places where mask is 1.',
        {'x:out mask:Byte source:tensor', function(x, mask, source)
           masked.copy(x, clearOf(contiguous(fitting(mask, x)), x), clearOf(source, x))
        end}}

declare{name = 'maskedFill', inTorch = false, help = 'Sets the elements where mask is 1 to value.',
        {'x:out mask:Byte value:real', function(x, mask, value)
           masked.fill(x, clearOf(fitting(mask, x), x), value)
        end}}

local isNonzero = map('x', 'ne(x, 0)')

declare{name = 'nonzero', help = 'A row of subscripts for each element that is not zero.',
        {'[result:outLong] x:tensor', function(result, x)
           local mask = tensor.blank(kinds.Byte, x._layout)
           isNonzero(mask, x)
           local count = masked.count(mask)
           prepare(result, count > 0 and layouts.of(count, x._layout.dim) or EMPTY)
           if count > 0 then masked.subscripts(mask, result) end
        end}}
