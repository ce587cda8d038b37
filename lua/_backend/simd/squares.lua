-- Transposes a square of as many rows as a vector has lanes, in registers.

---Row i is in register i, from 0. The register after the last is lost.
---@param v Vectors
---@return table<integer, integer> registers where each column is then, from 0
return function(v)
   local side, spare, blocks = v.side, v.lanes, v.lanes / v.side
   local function both(operation, a, b, bytes)
      local low = spare
      v[operation](v, low, a, b, 0, bytes)
      v[operation](v, b, a, b, 1, bytes)
      spare = a
      return low, b
   end

   local held = {}
   for row = 0, v.lanes - 1, 2 do
      held[row], held[row + 1] = both('interleave', row, row + 1, v.bytes / v.lanes)
   end
   for row = 0, side == 4 and v.lanes - 1 or -1, 4 do
      local first, second, third, fourth = unpack(held, row, row + 3)
      held[row], held[row + 1] = both('interleave', first, third, 8)
      held[row + 2], held[row + 3] = both('interleave', second, fourth, 8)
   end
   -- Each block is now transposed in itself. It remains to transpose the square of blocks.
   for _ = 1, blocks / 2 do
      local before = held
      held = {}
      for row = 0, v.lanes / 2 - 1 do
         local from = row + row - row % side
         held[row], held[row + v.lanes / 2] =
            both('alternateBlocks', before[from], before[from + side])
      end
   end
   return held
end
