-- Drawing category numbers, from 1, by weight. What is written is contiguous: longs for category
-- numbers, and doubles for shares.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local tensor = require '_tensor'
local twister = require '_ops.twister'
local Double = require('_tensor.kinds').Double
local define = require('_ops').define
local fail = require('_host.errors').fail
local pointer, keep, uniform = tensor.pointer, tensor.keep, twister.uniform
local floor, min = math.floor, math.min

local categorical = {}

local sum = fold('x', 'x', 'sum')
local scale = map('x; factor', 'x * factor')

-- A private copy of the weights, as rows of doubles.
local function checkedRows(weights, rows)
   local count = weights._layout.count / rows
   local copied = copy.into(tensor.blank(Double, layouts.of(rows, count)), weights)
   for row = 0, rows - 1 do
      local weight, total, least = pointer(copied) + row * count, 0, 0
      for i = 0, count - 1 do total, least = total + weight[i], min(least, weight[i]) end
      if least < 0 then fail('invalid multinomial distribution (a weight is %.14g)', least) end
      if total == 0 then fail('invalid multinomial distribution (sum of probabilities <= 0)') end
      if total * 0 ~= 0 then fail('invalid multinomial distribution (the sum is %.14g)', total) end
   end
   return copied
end

local function accumulate(cumulative, weights, count)
   local total = 0
   for i = 0, count - 1 do
      total = total + weights[i]
      cumulative[i] = total
   end
   return total
end

-- The first category that has some weight and brings the share of the total up to `level`.
local function search(cumulative, count, level)
   local low, high, whole = 0, count - 1, cumulative[count - 1]
   while low < high do
      local middle = floor((low + high) / 2)
      local total = cumulative[middle]
      if total / whole < level or total == 0 then low = middle + 1 else high = middle end
   end
   return low
end

---Without replacement, a row with fewer positive weights than draws ends with its other categories.
---@param result Tensor a row of draws for each row of weights
---@param state Twister
---@param weights Tensor a vector or a matrix
---@param replace boolean
local function draw(result, state, weights, replace)
   weights = checkedRows(weights, weights._layout.dim == 2 and weights._layout.length or 1)
   local rows, count = weights._layout.length, weights._layout.tail.length
   local draws = result._layout.count / rows
   local scratch = tensor.blank(weights._kind, weights._layout.tail)
   local cumulative = pointer(scratch)
   for row = 0, rows - 1 do
      local output, weight = pointer(result) + row * draws, pointer(weights) + row * count
      for j = 0, draws - 1 do
         if (j == 0 or not replace) and accumulate(cumulative, weight, count) == 0 then
            for i = 0, count - 1 do weight[i] = 1 end
            for i = 0, j - 1 do weight[output[i] - 1] = 0 end
            accumulate(cumulative, weight, count)
         end
         local chosen = search(cumulative, count, uniform(state))
         output[j] = chosen + 1
         if not replace then weight[chosen] = 0 end
      end
   end
   keep(result, weights, scratch)
end

---Walker's alias tables: slot i gives i with probability `shares[i]`, and else `aliases[i]`.
---@param aliases Tensor
---@param shares Tensor
---@param weights Tensor
local function buildAliases(aliases, shares, weights)
   weights = checkedRows(weights, 1)
   scale(shares, weights, weights._layout.count / sum(false, weights))
   local alias, share, under, over = pointer(aliases), pointer(shares), {}, {}
   for i = 0, shares._layout.count - 1 do
      local stack = share[i] < 1 and under or over
      stack[#stack + 1], alias[i] = i, 1
   end
   while #under > 0 and #over > 0 do
      local poor, rich = under[#under], over[#over]
      alias[poor], share[rich] = rich + 1, share[rich] - (1 - share[poor])
      if share[rich] < 1 then under[#under], over[#over] = rich, nil else under[#under] = nil end
   end
   -- What is left differs from 1 only by rounding.
   for i = 1, #under do share[under[i]] = 1 end
   for i = 1, #over do share[over[i]] = 1 end
   keep(aliases, shares)
end

---@param result Tensor
---@param state Twister
---@param aliases Tensor contiguous, as are the shares
---@param shares Tensor
local function drawAliased(result, state, aliases, shares)
   local output, alias, share = pointer(result), pointer(aliases), pointer(shares)
   local count = shares._layout.count
   for i = 0, result._layout.count - 1 do
      local slot = floor(uniform(state) * count)
      if uniform(state) < share[slot] then output[i] = slot + 1 else output[i] = alias[slot] end
   end
   keep(result, aliases, shares)
end

categorical.draw = define('categorical.draw', 'result:write, state:draw, weights, replace', draw)
categorical.buildAliases =
   define('categorical.buildAliases', 'aliases:write, shares:write, weights', buildAliases)
categorical.drawAliased =
   define('categorical.drawAliased', 'result:write, state:draw, aliases, shares', drawAliased)

return categorical
