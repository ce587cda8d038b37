-- nn.Kmeans: online hard clustering. The output is each sample's nearest centre, and the gradient
-- moves each centre towards the mean of its samples.
local axes = require 'nn.axes'
local checks = require 'nn.checks'
local fold = require '_ops.fold'
local parameters = require 'nn.parametric.parameters'
local rows = require 'nn.parametric.rows'
local tensor = require '_tensor'
local torch = require 'torch'
local ceil, max = math.ceil, math.max

local Kmeans, Module = torch.class('nn.Kmeans', 'nn.Module')

function Kmeans:__init(k, dim, scale)
   Module.__init(self)
   parameters.create(self, 'weight', k, dim)
   self.k, self.dim, self.scale, self.loss = k, dim, scale, 0
   self.clusterSampleCount = torch.Tensor(k)
   self:reset()
end

function Kmeans:reset(bound) self.weight:uniform(-(bound or 1), bound or 1) end

local function countOf(self, input)
   checks.dimensions(self, input, 2)
   return rows.result(self, input, self.dim, self.k).length
end

local squares = fold('x, c', '(x - c) * (x - c)', 'sum')

-- Samples by centres.
local function squaredDistances(samples, centres)
   local count, k = samples:size(1), centres:size(1)
   local result = rows.blank(samples, count, k)
   squares(result, tensor.view(samples, axes.inserted(samples._layout, 2, k, 0)),
           rows.down(centres, count))
   return result
end

function Kmeans:initRandom(input)
   local count = countOf(self, input)
   if count < self.k then checks.expected(self, input, 'at least %d samples', self.k) end
   self.weight:index(input, 1, torch.Tensor(self.k):random(1, count):long())
end

-- Each further centre is drawn from the 1 - p of the samples that are farthest from those so far.
function Kmeans:initKmeansPlus(input, p)
   p = p or self.p or 0.95
   if checks.number(self, p, 'p') < 0 or p > 1 then checks.expected(self, p, 'p from 0 to 1') end
   local count = countOf(self, input)
   local candidates, nearest = max(1, ceil((1 - p) * count)), input.new(count):fill(math.huge)
   self.p = p
   self.weight[1] = input[torch.random(count)]
   for centre = 2, self.k do
      local _, order = nearest:cmin(squaredDistances(input, self.weight:narrow(1, centre - 1, 1)))
         :sort(true)
      self.weight[centre] = input[order[torch.random(candidates)]]
   end
end

local function assign(self, input)
   local count = countOf(self, input)
   local distances, centres = squaredDistances(input, self.weight):min(2)
   return centres:view(count), distances
end

function Kmeans:updateOutput(input)
   local centres, distances = assign(self, input)
   self.loss = distances:sum()
   return self.output:resize(centres:size()):copy(centres)
end

function Kmeans:updateGradInput(input)
   return tensor.prepare(self.gradInput, checks.tensor(self, input)):zero()
end

function Kmeans:accGradParameters(input, _, scale)
   scale = self.scale or scale or 1
   if scale <= 0 then checks.expected(self, scale, 'a positive scale') end
   local count = countOf(self, input)
   local centres = self.output:nElement() == count and self.output:long() or assign(self, input)
   local sizes = self.clusterSampleCount:zero():indexAdd(1, centres, input.new(count):fill(1))
   local pulls = self.weight.new(self.k, self.dim):zero()
      :indexAdd(1, centres, self.weight:index(1, centres):csub(input))
   self.gradWeight:addcdiv(scale, pulls, rows.across(sizes + 1e-7, self.dim))
end

Kmeans.clearState = parameters.clearer(Module, [[_expandedSamples _expandedWeight _clusterDistances
   _temp _tempExpanded _tempWeight _tempWeightExp _minScore _minIndx _cscAdder]])

return Kmeans
