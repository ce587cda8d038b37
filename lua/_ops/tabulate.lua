-- Small look-up vectors over the points of a grid.
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'

---A vector with an element for each point, in row-major order: `start`, combined with each of the
---point's coordinates (from 0) in turn.
---@param kind Kind any but Long and Half
---@param sizes integer[]
---@param start number
---@param combine fun(value: number, d: integer, coordinate: integer): number
---@return Tensor
local function tabulate(kind, sizes, start, combine)
   local values = tensor.blank(kind, layouts.of(geometry.product(sizes)))
   local data, count = tensor.pointer(values), 1
   data[0] = start
   for d = 1, #sizes do
      local size = sizes[d]
      for outer = count - 1, 0, -1 do
         local value = data[outer]
         for i = 0, size - 1 do data[outer * size + i] = combine(value, d, i) end
      end
      count = count * size
   end
   return values
end

return tabulate
