-- Matrix products with a factor whose columns are nearly all zero, as a batch of one-hot rows is.
-- Those columns are left out, which changes no sum while the other factor is finite.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local indexed = require '_ops.indexed'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local masked = require '_ops.masked'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local cores = require('_backend.settings').cores
local of, view, transposed, floor = layouts.of, tensor.view, tensor.transposed, math.floor

local LEAST_COLUMNS, SAMPLES = 256, 32
-- What scanning and picking an element cost, in multiplications of one byte. Only picking stays
-- on one thread.
local SCAN, PICK = 80, 400

local magnitudes, sum = fold('x', 'abs(x)', 'sum'), fold('x', 'x', 'sum')
local isNonZero = map('x', 'ne(x, 0)')
local totals, masks, lists, lefts, rights = scratch(), scratch(), scratch(), scratch(), scratch()

-- A glance along the diagonal.
local function looksHollow(x)
   local layout, data, seen = x._layout, tensor.pointer(x), 0
   for i = 0, SAMPLES - 1 do
      local row, column = floor(i * layout.length / SAMPLES), floor(i * layout.size[2] / SAMPLES)
      if data[row * layout.pitch + column] ~= 0 then seen = seen + 1 end
      if seen > 1 then return false end
   end
   return true
end

-- What leaving out a column of x saves, for each element that it has of x and of the other side.
local function saving(x, others)
   local rows = x._layout.length
   return rows * others / (rows + others) * x._kind.bytes
end

local function isCandidate(x, others)
   local row = x._layout.tail
   return row.length >= LEAST_COLUMNS and row.pitch == 1 and saving(x, others) >= 2 * SCAN
      and looksHollow(x)
end

-- The columns of x that are not zero, if they are few enough. The first counts, so there is one.
local function usedColumns(x, others)
   local line = of(x._layout.size[2])
   local total, mask = totals(kinds.Double, line), masks(kinds.Byte, line)
   magnitudes(total, transposed(x))
   isNonZero(mask, total)
   copy.fill(view(mask, of(1)), 1)
   local count = masked.count(mask)
   if count * PICK * cores() > (line.count - count) * saving(x, others) then return nil end
   local used = lists(kinds.Long, of(count))
   masked.subscripts(mask, view(used, of(count, 1)))
   return used
end

local function picked(t, used, buffer)
   local result = buffer(t._kind, of(t._layout.length, used._layout.count))
   indexed.readSlices(2, t, used, result)
   return result
end

---@param gemm fun(c: Tensor, beta: number, alpha: number, a: Tensor, b: Tensor) for what is left
---@return BackEnd
return function(gemm)
   return {
      name = 'hollow',
      mayDecline = true,
      -- The two products of a linear layer that read its input.
      suits = function(c, beta, alpha, a, b)
         if not c._kind.floating or alpha * 0 ~= 0 then return false end
         return b._layout.pitch == 1 and isCandidate(a, c._layout.size[2]) and 'left'
            or beta == 1 and isCandidate(b, c._layout.length) and 'right'
      end,
      run = function(c, beta, alpha, a, b, side)
         local x, other, others = a, b, c._layout.size[2]
         if side == 'right' then x, other, others = b, a, c._layout.length end
         local used = usedColumns(x, others)
         if not used or sum(false, other) * 0 ~= 0 then return false end
         if side == 'left' then
            local rows = transposed(picked(transposed(b), used, rights))
            gemm(c, beta, alpha, picked(a, used, lefts), rows)
         else
            local part = picked(c, used, lefts)
            gemm(part, 1, alpha, a, picked(b, used, rights))
            indexed.writeSlices(2, c, used, part)
         end
      end,
   }
end
