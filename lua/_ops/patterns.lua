-- Elements that are set by their positions.
local offset = require('_tensor.layout').offset
local pointer = require('_tensor').pointer
local define = require('_ops').define
local min, max = math.min, math.max

local patterns = {}

---Element `i`, from 0 and in row-major order, becomes `first + i * step`.
patterns.range = define('patterns.range', 'result:write, first, step', function(result, first, step)
   local data, layout = pointer(result), result._layout
   for i = 0, layout.count - 1 do data[offset(layout, i)] = first + i * step end
end)

---Equal steps between two ends, in the arithmetic of the element type.
patterns.linspace = define('patterns.linspace', 'result:write, from, to',
                           function(result, from, to)
   local cast, data, layout = result._kind.cast, pointer(result), result._layout
   local span, gaps = cast(to - from), max(1, layout.count - 1)
   for i = 0, layout.count - 1 do data[offset(layout, i)] = from + cast(cast(i * span) / gaps) end
end)

-- `cleared` gives the columns to zero, from 0 and without the end, given where diagonal k is.
local function triangle(name, cleared)
   return define(name, 'matrix:update, k', function(matrix, k)
      local data, layout = pointer(matrix), matrix._layout
      local columns, pitch, step = layout.size[2], layout.pitch, layout.stride[2]
      for row = 0, layout.length - 1 do
         local first, stop = cleared(row + k, columns)
         for column = first, stop - 1 do data[row * pitch + column * step] = 0 end
      end
   end)
end

---`(matrix, k)` zeroes what is above diagonal `k`, or below it.
patterns.tril =
   triangle('patterns.tril', function(edge, columns) return max(edge + 1, 0), columns end)
patterns.triu = triangle('patterns.triu', function(edge, columns) return 0, min(edge, columns) end)

return patterns
