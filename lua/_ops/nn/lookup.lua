-- What a look-up table does for each of its indices: a contiguous LongTensor of valid rows.
local define = require('_ops').define
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local pointer, keep, tonumber = tensor.pointer, tensor.keep, tonumber
local ceil, log, max, sqrt = math.ceil, math.log, math.max, math.sqrt

local lookup = {}

local scaled = map('x; scale', 'x * scale')
local sumOfPowers = fold('x; power', 'abs(x) ^ power', 'sum')
local sumOfSquares = fold('x', 'x * x', 'sum')

local tallies = scratch()

-- How often each index comes, at that place of a LongTensor. The other places hold anything.
local function occurrences(indices)
   local index, last, largest = pointer(indices), indices._layout.count - 1, 0
   for i = 0, last do largest = max(largest, tonumber(index[i])) end
   local counts = tallies(indices._kind, layouts.of(2 ^ ceil(log(largest + 1, 2))))
   local count = pointer(counts)
   for i = 0, last do count[index[i]] = 0 end
   for i = 0, last do count[index[i]] = count[index[i]] + 1 end
   keep(indices)
   return counts
end

---Shrinks the chosen rows whose norm exceeds `maxNorm`.
---@param weight Tensor
---@param indices Tensor
---@param maxNorm number
---@param power number
lookup.renorm = define('nn.lookup.renorm', 'weight:update, indices, maxNorm, power',
   function(weight, indices, maxNorm, power)
      local counts, row = occurrences(indices), tensor.view(weight, weight._layout.tail)
      local index, left = pointer(indices), pointer(counts)
      for i = 0, indices._layout.count - 1 do
         local chosen = tonumber(index[i])
         if left[chosen] > 0 then
            left[chosen], row._offset = 0, weight._offset + (chosen - 1) * weight._layout.pitch
            local norm = power == 2 and sqrt(sumOfSquares(false, row))
               or sumOfPowers(false, row, power) ^ (1 / power)
            if norm > maxNorm then scaled(row, row, maxNorm / (norm + 1e-7)) end
         end
      end
      keep(indices, counts)
   end)

---Lists each index's position, and the share of its gradient that counts: none for `padding`, and
---otherwise all of it, or one over the index's frequency.
---@param shares Tensor
---@param positions Tensor
---@param indices Tensor
---@param padding number
---@param byFrequency boolean
lookup.shares = define('nn.lookup.shares',
   'shares:write, positions:write, indices, padding, byFrequency',
   function(shares, positions, indices, padding, byFrequency)
      local counts = byFrequency and occurrences(indices)
      local index, share, position = pointer(indices), pointer(shares), pointer(positions)
      local count = counts and pointer(counts)
      for i = 0, indices._layout.count - 1 do
         local row = tonumber(index[i])
         share[i] = row == padding and 0 or count and 1 / tonumber(count[row]) or 1
         position[i] = i + 1
      end
      keep(shares, positions, indices, counts)
   end)

return lookup
