-- Elements that are set by their positions.
local copy = require '_ops.copy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local tensor = require '_tensor'
local define = require('_ops').define
local copyBytes, zeroBytes = require('_tensor.bytes').copy, require('_tensor.bytes').zero
local min, max, pointer = math.min, math.max, tensor.pointer

local patterns = {}

local ramp = loop.typed[[function(data, count, first, step)
   local at = 0
   for i = 0, count - 4, 4 do
      <<0,3:data[i + @] = first + (at + @) * step >>
      at = at + 4
   end
   for i = at, count - 1 do data[i] = first + i * step end
end]]

---Element `i`, from 0 and in row-major order, becomes `first + i * step`.
patterns.range = define('patterns.range', 'result:write, first, step', function(result, first, step)
   local layout = result._layout
   local packed = layout.contiguous and result or tensor.blank(result._kind, layout)
   ramp[result._kind](pointer(packed), layout.count, first, step)
   if packed ~= result then copy.into(result, packed) end
   tensor.keep(packed)
end)

local stretch = map('i; from, span, gaps', 'from + i * span / gaps')

---Equal steps between two ends, in the arithmetic of the element type.
patterns.linspace = define('patterns.linspace', 'result:write, from, to',
                           function(result, from, to)
   patterns.range(result, 0, 1)
   stretch(result, result, from, to - from, max(1, result._layout.count - 1))
end)

local function rowsOf(t, first, stop) return tensor.slices(t, 1, first, stop - first) end

-- Rows `first` to before `stop` are kept or cleared whole.
local function wholeRows(result, x, first, stop, keeps)
   if stop <= first or keeps and x == result then return end
   local to = rowsOf(result, first, stop)
   if keeps then copy.into(to, rowsOf(x, first, stop)) else copy.zero(to) end
end

-- Each row is cut before column `row + edge`, and only the part on one side is kept.
local function triangle(result, x, edge, keepsLeft)
   local layout, bytes = result._layout, result._kind.bytes
   local rows, columns, step = layout.length, layout.size[2], layout.stride[2]
   if x ~= result and (step ~= 1 or x._layout.stride[2] ~= 1) then x = copy.into(result, x) end
   local first = min(max(1 - edge, 0), rows)
   local stop = min(max(columns - edge, first), rows)
   wholeRows(result, x, 0, first, not keepsLeft)
   wholeRows(result, x, stop, rows, keepsLeft)
   local to, from, pitch = pointer(result), pointer(x), x._layout.pitch
   for row = first, stop - 1 do
      local at, cut = row * layout.pitch, row + edge
      local kept, cleared, count = cut, 0, cut
      if keepsLeft then kept, cleared, count = 0, cut, columns - cut end
      if step == 1 then
         zeroBytes(to + at + cleared, count * bytes)
      else
         for column = cleared, cleared + count - 1 do to[at + column * step] = 0 end
      end
      if x ~= result then
         copyBytes(to + at + kept, from + row * pitch + kept, (columns - count) * bytes)
      end
   end
   tensor.keep(result, x)
end

---`x` with zeros above diagonal `k`, or below it. The result is `x` itself, or does not overlap it.
patterns.tril = define('patterns.tril', 'result:write, x, k',
                       function(result, x, k) triangle(result, x, k + 1, true) end)
patterns.triu = define('patterns.triu', 'result:write, x, k',
                       function(result, x, k) triangle(result, x, k, false) end)

return patterns
