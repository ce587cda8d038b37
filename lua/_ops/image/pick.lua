-- Builds a picture from chosen rows and columns of another, converting its type on the way.
local ffi = require 'ffi'
local copy = require '_ops.copy'
local generate = require '_host.generate'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local mirror = require '_backend.simd.mirror'
local overlap = require '_tensor.overlap'
local raw = require '_tensor.bytes'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local define = require('_ops').define

local pick = {}

-- It takes offsets, since a pointer to each row would be an allocation.
local ROW = [[
return function(to, at, from, start, columns, width)
   for x = 0, width - 1 do (to + at)[x] = $value end
end]]

-- A loop of its own for each type of result and of source.
local function rowLoops(value)
   local function build()
      return generate.run('pick', ROW, {single = kinds.Float.cast}, {value = value})
   end
   return lazy(function() return lazy(build) end)
end

local CHOSEN = '(from + start)[columns[x]]'
local exact, rounded = rowLoops(CHOSEN), rowLoops('single(' .. CHOSEN .. ')')

---For operations to build on. Doubles are rounded to single precision.
---@param result Tensor contiguous, planes x height x width
---@param source Tensor with as many planes
---@param row fun(y: integer): integer the source of each row, from 0
---@param column fun(x: integer): integer
function pick.into(result, source, row, column)
   local size, stride = result._layout.size, source._layout.stride
   local height, width = size[2], size[3]
   local columns = kinds.Long.array(width)
   for x = 0, width - 1 do columns[x] = column(x) * stride[3] end
   local loops = source._kind == kinds.Double and rounded or exact
   local toKind, fromKind = result._kind, source._kind
   -- Floats move quicker as bits, which are not converted to Lua numbers and back.
   if toKind == kinds.Float and fromKind == toKind then toKind, fromKind = kinds.Int, kinds.Int end
   local copyRow = loops[toKind][fromKind]
   local to = ffi.cast(toKind.pointer, tensor.pointer(result))
   local from = ffi.cast(fromKind.pointer, tensor.pointer(source))
   local previous = -1
   for line = 0, size[1] * height - 1 do
      local y = line % height
      local start = (line - y) / height * stride[1] + row(y) * stride[2]
      if start == previous then
         ffi.copy(to + line * width, to + (line - 1) * width, width * result._kind.bytes)
      else
         copyRow(to, line * width, from, start, columns, width)
      end
      previous = start
   end
   tensor.keep(result, source)
end

---Rounds to the nearest value that a byte can hold.
---@type fun(result: Tensor, x: Tensor)
pick.nearestByte = map('x', 'floor(min(max(x + 0.5, 0), 255))')

local singles = scratch()

---Copies a picture, rounding doubles to single precision.
---@type fun(result: Tensor, source: Tensor) with as many elements
pick.single = define('image.pick.single', 'result:write, source', function(result, source)
   if source._kind == kinds.Double then
      source = copy.into(singles(kinds.Float, result._layout), source)
   end
   copy.into(result, source)
end)

local reverseLanes = loop.lanes('result, x', 'each i of x { result[i] = x[xSize - 1 - i] }')

local function flip(result, source, dim)
   if overlap.any(result, source) then source = copy.clone(source) end
   local layout = source._layout
   local length, run = layout.size[dim], layout.packed.stride[dim]
   if run == 1 then return reverseLanes(dim, result, source) end
   local to, from, bytes = tensor.pointer(result), tensor.pointer(source), run * source._kind.bytes
   for i = 0, layout.count / run - 1 do
      raw.copy(to + i * run, from + (i + length - 1 - 2 * (i % length)) * run, bytes)
   end
   tensor.keep(result, source)
end

---Reverses the order along a dimension.
---@type fun(result: Tensor, source: Tensor, dim: integer) both are contiguous, with the same sizes
pick.flip = define('image.pick.flip', 'result:write, source, dim', {
   {
      name = 'simd',
      suits = function(result, source, dim)
         local layout = source._layout
         return layout.packed.stride[dim] == 1 and mirror.suits(source._kind, layout.size[dim])
            and not overlap.partly(result, source)
      end,
      run = function(result, source, dim) mirror.rows(result, source, source._layout.size[dim]) end,
   },
   {name = 'loop', run = flip},
})

local fromString = define('image.pick.fromString', 'bytes:write, text', function(bytes, text)
   ffi.copy(tensor.pointer(bytes), text, bytes._layout.count)
end)

---A byte tensor with the contents of a string.
---@param text string
---@param layout? Layout a vector by default
---@return Tensor
function pick.fromString(text, layout)
   local bytes = tensor.blank(kinds.Byte, layout or layouts.of(#text))
   fromString(bytes, text)
   return bytes
end

---@type fun(bytes: Tensor): string given a contiguous byte tensor
pick.toString = define('image.pick.toString', 'bytes', function(bytes)
   local text = raw.text(tensor.pointer(bytes), bytes._layout.count)
   tensor.keep(bytes)
   return text
end)

return pick
