-- What a look-up table does for each of its indices: a contiguous LongTensor of valid rows.
local define = require('_ops').define
local fold = require '_ops.fold'
local map = require '_ops.map'
local tensor = require '_tensor'
local pointer, keep, pairs, tonumber = tensor.pointer, tensor.keep, pairs, tonumber

local lookup = {}

local scaled = map('x; scale', 'x * scale')
local sumOfPowers = fold('x; power', 'abs(x) ^ power', 'sum')
local sumOfSquares = fold('x', 'x * x', 'sum')

local function occurrences(indices)
   local counts, data = {}, pointer(indices)
   for i = 0, indices._layout.count - 1 do
      local index = tonumber(data[i])
      counts[index] = (counts[index] or 0) + 1
   end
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
      for index in pairs(occurrences(indices)) do
         local row = tensor.view(weight, weight._layout.tail, (index - 1) * weight._layout.pitch)
         local total = power == 2 and sumOfSquares(false, row) or sumOfPowers(false, row, power)
         local norm = total ^ (1 / power)
         if norm > maxNorm then scaled(row, row, maxNorm / (norm + 1e-7)) end
      end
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
      for i = 0, indices._layout.count - 1 do
         local row = tonumber(index[i])
         share[i], position[i] = row == padding and 0 or counts and 1 / counts[row] or 1, i + 1
      end
      keep(shares, positions, indices)
   end)

return lookup
