-- Separable rescaling. Each axis in turn is made the outer one, so that every step works on
-- whole lines. Positions and sums have Torch7's single precision: it decides how bytes round.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lines = require '_ops.image.lines'
local map = require '_ops.map'
local pick = require '_ops.image.pick'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local define = require('_ops').define
local floor, min, view, cursor = math.floor, math.min, tensor.view, lines.cursor
local nearestByte = pick.nearestByte
local Byte, Float, single = kinds.Byte, kinds.Float, kinds.Float.cast

---By mode. Both tensors are planes x height x width, and `result` is contiguous.
---@type table<'bilinear'|'bicubic'|'simple', fun(result: Tensor, source: Tensor)>
local rescale = {}

local assign = map('x', 'x')
local blend = map('a, b; p, q', 'p * a + q * b')
local catmullRom = map('a, b, c, d; t',
   'b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))')

-- The whole and the fractional part of `index * step`.
local function split(index, step)
   local position = single(index * step)
   local whole = floor(position)
   return whole, position - whole
end

-- These two list terms for `lines.mix`, to make `length` lines out of `count`.
local function stretch(terms, weights, length, count)
   local last, step = count - 1, single((count - 1) / (length - 1))
   for i = 0, length - 2 do
      local at, part = split(i, step)
      terms[3 * i], terms[3 * i + 1], terms[3 * i + 2] = 3 * i + 2, min(at, last), min(at + 1, last)
      weights[3 * i + 1], weights[3 * i + 2] = single(1 - part), part
   end
   local head = 3 * (length - 1)
   terms[head], terms[head + 1], weights[head + 1] = head + 1, last, 1
end

-- Each line is the mean of those it covers.
local function shrink(terms, weights, length, count)
   local step, head = single(count / length), 0
   for i = 0, length - 1 do
      local first, skipped = split(i, step)
      local last, part = split(i + 1, step)
      local total, place = single(1 - skipped), head + 1
      terms[place], weights[place] = min(first, count - 1), total
      for at = first + 1, min(last, count - 1) do
         local weight = at == last and part or 1
         place, total = place + 1, single(total + weight)
         terms[place], weights[place] = at, weight
      end
      terms[head], weights[head], head = place, total, place + 1
   end
end

local termsOf, weightsOf = scratch(), scratch()

-- A method returns a function that makes `length` lines out of `count`, valid until its next call.
local function linear(kind, length, count)
   local room, isMean = layouts.of(3 * length + count), length < count
   local terms, weights = termsOf(kinds.Long, room), weightsOf(kind, room)
   local list = isMean and shrink or stretch
   list(tensor.pointer(terms), tensor.pointer(weights), length, count)
   return function(result, source) lines.mix(result, source, terms, weights, isMean) end
end

local function cubicLines(result, source)
   local to, length, last = cursor(result), result._layout.size[2], source._layout.size[2] - 1
   local a, b, c, d = cursor(source), cursor(source), cursor(source), cursor(source)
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

local function cubic() return cubicLines end

local function repeatLine(result, source)
   copy.into(result, view(source, layouts.expanded(source._layout, result._layout)))
end

local function resizer(method, kind, length, count)
   return count == 1 and repeatLine or method(kind, length, count)
end

local converted, turned, scaled = scratch(), scratch(), scratch()
local between, final = scratch(), scratch()

-- So many rows are transposed at once that a step is worth its call, yet they stay in the cache.
local STRIP = 192

local function rowsOf(picture, first, count)
   local width = picture._layout.size[3]
   return view(picture, layouts.of(1, count, width), first * width)
end

local function transposed(t) return view(t, layouts.transposed(t._layout, 2, 3)) end

local function across(method, result, source)
   local kind, width, newWidth = result._kind, source._layout.size[3], result._layout.size[3]
   local rows, resize = source._layout.count / width, resizer(method, kind, newWidth, width)
   for first = 0, rows - 1, STRIP do
      local count = min(STRIP, rows - first)
      local strip = rowsOf(source, first, count)
      local columns = scaled(kind, layouts.of(1, newWidth, count))
      if strip._kind ~= kind then strip = copy.into(converted(kind, strip._layout), strip) end
      resize(columns, copy.into(turned(kind, layouts.of(1, width, count)), transposed(strip)))
      if source._kind == Byte then nearestByte(columns, columns) end
      copy.into(rowsOf(result, first, count), transposed(columns))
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
         local resized = holdsBytes and final(kind, result._layout) or result
         resizer(method, kind, to[2], from[2])(resized, work)
         if holdsBytes then nearestByte(resized, resized) end
         work = resized
      end
      if work ~= result then copy.into(result, work) end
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
