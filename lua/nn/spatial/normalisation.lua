-- Normalising each element by its neighbours: across planes, or within a weighted window.
local checks = require 'nn.checks'
local filters = require 'nn.spatial.filters'
local layer = require 'nn.spatial.layer'
local lrn = require '_ops.nn.lrn'
local nn = require 'nn.namespace'
local tensor = require '_tensor'
local torch = require 'torch'
local Module = nn.Module
local floor, sqrt, ipairs = math.floor, math.sqrt, ipairs

local CrossMap = layer.class('SpatialCrossMapLRN')

function CrossMap:__init(size, alpha, beta, k)
   Module.__init(self)
   self.size = size and checks.number(self, size, 'size')
   self.alpha = checks.number(self, alpha or 1e-4, 'alpha')
   self.beta = checks.number(self, beta or 0.75, 'beta')
   self.k = checks.number(self, k or 1, 'k')
end

function CrossMap:clearState()
   nn.utils.clear(self, 'scale', 'paddedRatio', 'accumRatio')
   return Module.clearState(self)
end

layer.implement(CrossMap, {
   fields = {'size', 'alpha', 'beta', 'k'}, backwardReadsInput = true,
   plan = function(self, input)
      local batch, planes, sizes = layer.planesOf(self, input, 2)
      local size = layer.whole(self, 'size', 1)
      if size % 2 == 0 then checks.expected(self, size, 'an odd size') end
      return {output = input._layout.packed, neighbourhood = {
         batch = batch, planes = planes, area = sizes[1] * sizes[2],
         size = size, alpha = self.alpha, beta = self.beta, k = self.k,
      }}
   end,
   forward = function(self, plan, output, input)
      if tensor.kindOf(self.scale) ~= input._kind then self.scale = input.new() end
      tensor.setLayout(self.scale, plan.output, true)
      lrn.forward(plan.neighbourhood, output, self.scale, input)
   end,
   backward = function(self, plan, gradInput, gradOutput, input)
      lrn.backward(plan.neighbourhood, gradInput, gradOutput, input,
                   layer.recall(self, 'output', input), layer.recall(self, 'scale', input))
   end,
})

-- The layers below are small networks, whose parts are fields that saved models hold.

local function setWindow(self, nInputPlane, kernel)
   Module.__init(self)
   self.nInputPlane = checks.integer(self, nInputPlane or 1, 'nInputPlane', 1)
   self.kernel = kernel or torch.ones(9, 9)
   for _, size in ipairs(checks.dimensions(self, self.kernel, 1, 2, 'the kernel').size) do
      if size % 2 == 0 then checks.expected(self, kernel, 'a kernel with odd sizes') end
   end
end

local function setThreshold(self, threshold, replacement)
   self.threshold = checks.number(self, threshold or 1e-4, 'threshold')
   self.thresval = checks.number(self, replacement or self.threshold, 'thresval')
end

local function withKernel(filter, kernel)
   local copies = filter.weight:view(-1, kernel:nElement())
   for i = 1, copies:size(1) do copies[i]:copy(kernel) end
   filter.bias:zero()
   return filter
end

-- Appends the layers that give every plane the weighted sum over all planes of each window.
-- A kernel of one dimension is applied along the rows and then along the columns.
local function addWindowSum(network, planes, kernel)
   local height, width = kernel:size(1), kernel:size(kernel:dim())
   local across, down = floor(width / 2), floor(height / 2)
   network:add(nn.SpatialZeroPadding(across, across, down, down))
   if kernel:dim() == 1 then
      local alongRows = nn.SpatialConvolutionMap(nn.tables.oneToOne(planes), width, 1)
      network:add(withKernel(alongRows, kernel))
      width = 1
   end
   network:add(withKernel(nn.SpatialConvolution(planes, 1, width, height), kernel))
   return network:add(nn.Replicate(planes, 1, 3))
end

-- `coef` is the weight that falls within the plane, which is less near its border.
local function updateCoverage(self, input)
   checks.typed(self, input, self.coef)
   local _, planes, sizes = layer.planesOf(self, input, 2)
   if self._inpsz and input:isSize(self._inpsz) then return end
   filters.requirePlanes(self, input, planes, self.nInputPlane)
   local ones = input.new(planes, sizes[1], sizes[2]):fill(1)
   local coverage = self.meanestimator:updateOutput(ones):clone()
   if input:dim() == 4 then
      coverage = coverage:view(1, planes, sizes[1], sizes[2]):expandAs(input)
   end
   self.coef, self._inpsz = coverage, input:size()
end

local function clearWindow(self)
   self._inpsz = nil
   nn.utils.clear(self, 'ones', '_coef')
   self.meanestimator:clearState()
   if self.stdestimator then self.stdestimator:clearState() end
   return Module.clearState(self)
end

local Subtractive = layer.class('SpatialSubtractiveNormalization')
Subtractive.clearState = clearWindow

function Subtractive:__init(nInputPlane, kernel)
   setWindow(self, nInputPlane, kernel)
   self.kernel:div(self.kernel:sum() * self.nInputPlane)
   self.meanestimator = addWindowSum(nn.Sequential(), self.nInputPlane, self.kernel)
   self.subtractor, self.divider, self.coef = nn.CSubTable(), nn.CDivTable(), torch.Tensor(1, 1, 1)
end

function Subtractive:updateOutput(input)
   updateCoverage(self, input)
   self.localsums = self.meanestimator:updateOutput(input)
   self.adjustedsums = self.divider:updateOutput{self.localsums, self.coef}
   self.output = self.subtractor:updateOutput{input, self.adjustedsums}
   return self.output
end

function Subtractive:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   checks.matching(self, gradOutput, input, 'gradOutput')
   local gradSums = gradOutput:clone():viewAs(input):cdiv(self.coef)
   local throughMeans = self.meanestimator:updateGradInput(input, gradSums)
   return self.gradInput:resizeAs(input):copy(gradOutput):add(-1, throughMeans)
end

local Divisive = layer.class('SpatialDivisiveNormalization')
Divisive.clearState = clearWindow

function Divisive:__init(nInputPlane, kernel, threshold, replacement)
   setWindow(self, nInputPlane, kernel)
   setThreshold(self, threshold, replacement)
   local planes = self.nInputPlane
   self.kernel:div(self.kernel:sum() * (self.kernel:dim() == 2 and planes or sqrt(planes)))
   self.meanestimator = addWindowSum(nn.Sequential(), planes, self.kernel)
   self.stdestimator = addWindowSum(nn.Sequential():add(nn.Square()), planes, self.kernel)
   self.stdestimator:add(nn.Sqrt())
   self.normalizer, self.divider, self.coef = nn.CDivTable(), nn.CDivTable(), torch.Tensor(1, 1, 1)
   self.thresholder = nn.Threshold(self.threshold, self.thresval)
end

function Divisive:updateOutput(input)
   updateCoverage(self, input)
   self.localstds = self.stdestimator:updateOutput(input)
   self.adjustedstds = self.divider:updateOutput{self.localstds, self.coef}
   self.thresholdedstds = self.thresholder:updateOutput(self.adjustedstds)
   self.output = self.normalizer:updateOutput{input, self.thresholdedstds}
   return self.output
end

function Divisive:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   checks.matching(self, gradOutput, input, 'gradOutput')
   local parts = self.normalizer:updateGradInput({input, self.thresholdedstds}, gradOutput)
   local gradDeviations = self.thresholder:updateGradInput(self.adjustedstds, parts[2])
   gradDeviations:cdiv(self.coef)
   local throughDeviations = self.stdestimator:updateGradInput(input, gradDeviations)
   return self.gradInput:resizeAs(input):add(throughDeviations, parts[1])
end

local Contrastive = layer.class('SpatialContrastiveNormalization')

function Contrastive:__init(nInputPlane, kernel, threshold, replacement)
   setWindow(self, nInputPlane, kernel)
   setThreshold(self, threshold, replacement)
   self.normalizer = nn.Sequential()
      :add(nn.SpatialSubtractiveNormalization(self.nInputPlane, self.kernel))
      :add(nn.SpatialDivisiveNormalization(self.nInputPlane, self.kernel, threshold, replacement))
end

function Contrastive:updateOutput(input)
   self.output = self.normalizer:updateOutput(input)
   return self.output
end

function Contrastive:updateGradInput(input, gradOutput)
   self.gradInput = self.normalizer:updateGradInput(input, gradOutput)
   return self.gradInput
end
