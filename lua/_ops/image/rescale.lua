-- Separable rescaling. Each axis in turn is made the outer one, so that every step is a formula
-- over whole lines. Positions and sums have Torch7's single precision: it decides how bytes round.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local pick = require '_ops.image.pick'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local define = require('_ops').define
local floor, min, view = math.floor, math.min, tensor.view
local Byte, Float, single = kinds.Byte, kinds.Float, kinds.Float.cast

---By mode. Both tensors are planes x height x width, and `result` is contiguous.
---@type table<'bilinear'|'bicubic'|'simple', fun(result: Tensor, source: Tensor)>
local rescale = {}

local assign = map('x', 'x')
local weigh = map('x; weight', 'weight * x')
local accumulate = map('sum, x; weight', 'sum + weight * x')
local divide = map('sum; total', 'sum / total')
local blend = map('a, b; p, q', 'p * a + q * b')
local catmullRom = map('a, b, c, d; t',
   'b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))')
local nearestByte = map('x', 'floor(min(max(x + 0.5, 0), 255))')

-- Returns a function that moves one view to the line at a position, from 0, along `dim`.
local function cursor(t, dim)
   local line = view(t, layouts.without(t._layout, dim))
   local origin, stride = t._offset, t._layout.stride[dim]
   return function(position)
      line._offset = origin + position * stride
      return line
   end
end

-- The whole and the fractional part of `index * step`.
local function split(index, step)
   local position = single(index * step)
   local whole = floor(position)
   return whole, position - whole
end

local function stretch(to, length, source, dim)
   local last = source._layout.size[dim] - 1
   local a, b, step = cursor(source, dim), cursor(source, dim), single(last / (length - 1))
   for i = 0, length - 2 do
      local at, part = split(i, step)
      blend(to(i), a(min(at, last)), b(min(at + 1, last)), single(1 - part), part)
   end
   assign(to(length - 1), a(last))
end

-- Each line is the mean of those it covers.
local function shrink(to, length, source, dim)
   local count, from = source._layout.size[dim], cursor(source, dim)
   local sum = tensor.blank(Float, from(0)._layout)
   local widened = source._kind ~= Float and tensor.blank(source._kind, sum._layout)
   local step = single(count / length)
   for i = 0, length - 1 do
      local first, skipped = split(i, step)
      local last, part = split(i + 1, step)
      local total = single(1 - skipped)
      weigh(sum, from(min(first, count - 1)), total)
      for at = first + 1, min(last, count - 1) do
         local weight = at == last and part or 1
         if widened then assign(widened, sum) end
         accumulate(sum, widened or sum, from(at), weight)
         total = single(total + weight)
      end
      divide(to(i), sum, total)
   end
end

local function linear(to, length, source, dim)
   local method = length > source._layout.size[dim] and stretch or shrink
   method(to, length, source, dim)
end

local function cubic(to, length, source, dim)
   local last = source._layout.size[dim] - 1
   local a, b = cursor(source, dim), cursor(source, dim)
   local c, d = cursor(source, dim), cursor(source, dim)
   -- Beyond its ends the picture continues in a straight line.
   local before, after = copy.clone(a(0)), copy.clone(a(0))
   blend(before, a(0), b(1), 2, -1)
   blend(after, a(last), b(last - 1), 2, -1)
   local step = single(last / (length - 1))
   for i = 0, length - 2 do
      local at, part = split(i, step)
      if at >= last then at, part = last - 1, 1 end
      catmullRom(to(i), at > 0 and a(at - 1) or before, b(at), c(at + 1),
                 at + 2 <= last and d(at + 2) or after, part)
   end
   assign(to(length - 1), a(last))
end

local function along(dim, method, result, source, holdsBytes)
   local length, to = result._layout.size[dim], cursor(result, dim)
   if source._layout.size[dim] == 1 then
      local only = cursor(source, dim)(0)
      for i = 0, length - 1 do assign(to(i), only) end
   else
      method(to, length, source, dim)
   end
   if holdsBytes then nearestByte(result, result) end
   return result
end

local turned, scaled, between, final = scratch(), scratch(), scratch(), scratch()

-- So many rows are transposed at once that a step is worth its call, yet they stay in the cache.
local STRIP = 192

local function across(method, result, source)
   local kind, width, newWidth = result._kind, source._layout.size[3], result._layout.size[3]
   local rows = source._layout.count / width
   for first = 0, rows - 1, STRIP do
      local count = min(STRIP, rows - first)
      local strip = pick.transpose(turned(kind, layouts.of(width, count)),
                                   view(source, layouts.of(count, width), first * width))
      strip = along(1, method, scaled(kind, layouts.of(newWidth, count)), strip,
                    source._kind == Byte)
      pick.transpose(view(result, layouts.of(count, newWidth), first * newWidth), strip)
   end
   return result
end

local function separable(method)
   return function(result, source)
      local to, from = result._layout.size, source._layout.size
      local holdsBytes, halfway = source._kind == Byte, layouts.of(from[1], from[2], to[3])
      local kind = holdsBytes and Float or source._kind
      local work = copy.contiguous(source)
      if to[3] ~= from[3] then
         work = across(method, between(kind, halfway), work)
      elseif holdsBytes then
         work = copy.into(between(kind, halfway), work)
      end
      if to[2] ~= from[2] then
         work = along(2, method, holdsBytes and final(kind, result._layout) or result, work,
                      holdsBytes)
      end
      if holdsBytes or work ~= result then copy.into(result, work) end
   end
end

local function simple(result, source)
   local function nearest(dim)
      local count = source._layout.size[dim]
      local step = single(count / result._layout.size[dim])
      return function(i) return min(floor(single(i * step)), count - 1) end
   end
   pick.into(result, source, nearest(2), nearest(3))
end

for mode, run in pairs{bilinear = separable(linear), bicubic = separable(cubic), simple = simple} do
   rescale[mode] = define('image.rescale.' .. mode, 'result:write, source', run)
end

return rescale
