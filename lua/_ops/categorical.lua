-- Drawing category numbers, from 1, by weight. What is written is contiguous: longs for category
-- numbers, and doubles for shares.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local twister = require '_ops.twister'
local Double = require('_tensor.kinds').Double
local cumsum = require('_ops.reduce').cumsum
local define = require('_ops').define
local fail = require('_host.errors').fail
local pointer, keep, uniform = tensor.pointer, tensor.keep, twister.uniform
local floor, ceil, min, max, huge = math.floor, math.ceil, math.min, math.max, math.huge

local categorical = {}

local sum = fold('x', 'x', 'sum')
local scale = map('x; factor', 'x * factor')
local least = fold('x', 'x', 'min')
local copies, totalsOf, levelsOf, placesOf = scratch(), scratch(), scratch(), scratch()

local function checkRow(weight, count)
   local total, lowest = 0, 0
   for i = 0, count - 1 do total, lowest = total + weight[i], min(lowest, weight[i]) end
   if lowest < 0 then fail('invalid multinomial distribution (a weight is %.14g)', lowest) end
   if total == 0 then fail('invalid multinomial distribution (sum of probabilities <= 0)') end
   if total * 0 ~= 0 then fail('invalid multinomial distribution (the sum is %.14g)', total) end
end

-- A private copy of the weights, as rows of doubles, and their running totals.
local function checkedRows(weights, rows)
   local count = weights._layout.count / rows
   local layout = layouts.of(rows, count)
   local copied, totals = copy.into(copies(Double, layout), weights), totalsOf(Double, layout)
   cumsum(2, copied, totals)
   local isSuspect, sums = least(false, copied) < 0, pointer(totals) + count - 1
   for row = 0, rows - 1 do
      local total = sums[row * count]
      if isSuspect or not (total > 0 and total < huge) then
         checkRow(pointer(copied) + row * count, count)
      end
   end
   return copied, totals
end

-- A search finds the first category that has some weight and brings the share of the total up to
-- its level. All the searches take each step together, so that none waits or branches.
local LEAST_LEVEL = 2 ^ -1022

local function narrowSearches(places, levels, step, searches, each, totals, count, half)
   for search = 0, searches - 1 do
      local start = floor(search / each) * count
      local share = totals[start + places[search] + half - 1] / totals[start + count - 1]
      local isShort = max(ceil(max(levels[search * step], LEAST_LEVEL) - share), 0)
      places[search] = places[search] + half * isShort
   end
end

-- Leaves equal weights on the categories that a spent row has not drawn.
local function refill(weights, totals, count, output, drawn)
   for i = 0, count - 1 do weights[i] = 1 end
   for i = 0, drawn - 1 do weights[output[i] - 1] = 0 end
   local total = 0
   for i = 0, count - 1 do
      total = total + weights[i]
      totals[i] = total
   end
end

-- Takes each row's latest draw, of `drawn` so far, out of its weights.
local function withdraw(weights, totals, result, drawn)
   local rows, count = weights._layout.length, weights._layout.pitch
   local weight, total, output = pointer(weights), pointer(totals), pointer(result)
   local draws = result._layout.count / rows
   for row = 0, rows - 1 do weight[row * count + output[row * draws + drawn - 1] - 1] = 0 end
   cumsum(2, weights, totals)
   for row = 0, rows - 1 do
      if total[(row + 1) * count - 1] == 0 then
         refill(weight + row * count, total + row * count, count, output + row * draws, drawn)
      end
   end
end

---Without replacement, a row with fewer positive weights than draws ends with its other categories.
---@param result Tensor a row of draws for each row of weights
---@param state Twister
---@param given Tensor the weights, a vector or a matrix
---@param replace boolean
local function draw(result, state, given, replace)
   local rows = given._layout.dim == 2 and given._layout.length or 1
   local weights, totals = checkedRows(given, rows)
   local count, draws = weights._layout.pitch, result._layout.count / rows
   local rounds, levels = replace and 1 or draws, levelsOf(Double, result._layout)
   local searches = result._layout.count / rounds
   local found = placesOf(Double, layouts.of(searches))
   twister.fill(state, pointer(levels), result._layout.count)
   for round = 0, rounds - 1 do
      if round > 0 then withdraw(weights, totals, result, round) end
      local places, output, left = pointer(copy.zero(found)), pointer(result) + round, count
      local level, total = pointer(levels) + round, pointer(totals)
      while left > 1 do
         local half = floor(left / 2)
         narrowSearches(places, level, rounds, searches, searches / rows, total, count, half)
         left = left - half
      end
      for search = 0, searches - 1 do output[search * rounds] = places[search] + 1 end
   end
   keep(result, weights, totals, levels, found)
end

---Walker's alias tables: slot i gives i with probability `shares[i]`, and else `aliases[i]`.
---@param aliases Tensor
---@param shares Tensor
---@param weights Tensor
local function buildAliases(aliases, shares, weights)
   weights = checkedRows(weights, 1)
   scale(shares, weights, weights._layout.count / sum(false, weights))
   local alias, share, count = pointer(aliases), pointer(shares), shares._layout.count
   -- The slots below 1 are a stack at the start, and the others one at the end.
   local room = placesOf(Double, layouts.of(count))
   local slots, under, over = pointer(room), -1, count
   for i = 0, count - 1 do
      slots[under + 1], slots[over - 1], alias[i] = i, i, 1
      if share[i] < 1 then under = under + 1 else over = over - 1 end
   end
   while under >= 0 and over < count do
      local poor, rich = slots[under], slots[over]
      alias[poor], share[rich] = rich + 1, share[rich] - (1 - share[poor])
      if share[rich] < 1 then slots[under], over = rich, over + 1 else under = under - 1 end
   end
   -- What is left differs from 1 only by rounding.
   for i = 0, under do share[slots[i]] = 1 end
   for i = over, count - 1 do share[slots[i]] = 1 end
   keep(aliases, shares, room)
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
