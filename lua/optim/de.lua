-- Differential evolution, DE/best/1/bin, which needs no gradient: Storn and Price, 1997.
local method = require 'optim.method'
local torch = require 'torch'
local fail = require('_host.errors').fail

local function pickOther(generator, size, first, second)
   while true do
      local index = torch.random(generator, 1, size)
      if index ~= first and index ~= second then return index end
   end
end

local function breed(child, population, index, leader, generator, options)
   local size, length = population:size(1), population:size(2)
   local first = pickOther(generator, size, index)
   local a, b = population[first], population[pickOther(generator, size, index, first)]
   -- Torch7 compares this draw with the member's index, where the paper has the coordinate's.
   local crossesAll = torch.random(generator, 1, length) == index
   child:copy(population[index])
   for j = 1, length do
      if torch.uniform(generator, 0, 1) < options.crossoverRate or crossesAll then
         child[j] = leader[j] + options.scaleFactor * (a[j] - b[j])
      end
   end
   return child
end

---Searches from a population drawn between `minRegion` and `maxRegion`, always with the same seed;
---`x` gives only the type and the length. `popsize` is ten times that length by default.
---Returns the best point, and a tensor of every value computed, about `maxFEs` of them.
return method.define('de', {
   scaleFactor = method.REQUIRED, crossoverRate = method.REQUIRED, maxFEs = method.REQUIRED,
   popsize = false, minRegion = -30, maxRegion = 30,
}, function(objective, x, options)
   local size, generator, values = options.popsize or 10 * x:nElement(), torch.Generator(), {}
   if size < 3 then fail('optim.de: popsize must be at least 3, got %s', size) end
   torch.manualSeed(generator, 1)
   local population = x.new(size, x:nElement())
   population:uniform(generator, options.minRegion, options.maxRegion)
   local children, fitness, childFitness = population:clone(), x.new(size), x.new(size)
   local function score(scores, index, point)
      scores[index] = objective(point)
      values[#values + 1] = scores[index]
   end

   for i = 1, size do score(fitness, i, population[i]) end
   -- As in Torch7, the first generation is bred around the worst member.
   local worst, position = fitness:max(1)
   local leader, record = population[position[1]]:clone(), worst[1]
   while #values + 1 < options.maxFEs do
      for i = 1, size do
         score(childFitness, i, breed(children[i], population, i, leader, generator, options))
      end
      for i = 1, size do
         if childFitness[i] <= fitness[i] then
            population[i], fitness[i] = children[i], childFitness[i]
            if fitness[i] < record then leader, record = leader:copy(children[i]), fitness[i] end
         end
      end
   end
   local least, fittest = fitness:min(1)
   return least[1] < record and leader:copy(population[fittest[1]]) or leader, x.new(values)
end)
