-- `inn`: the layers that Caffe's networks and Fast R-CNN needed before nn had them.
local checks = require 'nn.checks'
local nn = require 'nn'
local tensor = require '_tensor'
local torch = require 'torch'

if require('_host.settings').cudaOnCpu then require 'cunn' end

local inn = {}
_G.inn = inn

require '_standins.inn.ROIPooling'
require '_standins.inn.SpatialStochasticPooling'

-- nn's layers with other defaults, which the first versions did not save ------------------------

local function variant(name, parentName, complete)
   local class, parent = torch.class('inn.' .. name, parentName)
   class.__version = parent.__version
   function class:__init(...)
      parent.__init(self, ...)
      complete(self)
   end
   function class:read(file)
      nn.Module.read(self, file)
      complete(self)
   end
end

for _, name in ipairs{'SpatialMaxPooling', 'SpatialAveragePooling'} do
   variant(name, 'nn.' .. name, function(self)
      self.ceil_mode = true
      require('torch.t7.gpu.cudnn')[name].adapt(self)
   end)
end

variant('SpatialCrossResponseNormalization', 'nn.SpatialCrossMapLRN', function(self)
   self.k = self.k or 1
end)

-- Networks of nn's layers ----------------------------------------------------------------------

local Pyramid, Concat = torch.class('inn.SpatialPyramidPooling', 'nn.Concat')

---@param ... integer[]|integer[][] the width and height of each level, or a list of them
function Pyramid:__init(...)
   Concat.__init(self, 1)
   checks.list(self, (...), 1, nil, 'a level')
   self.pyr = type((...)[1]) == 'table' and (...) or {...}
   for _, level in ipairs(self.pyr) do
      local flatten = nn.View(-1):setNumInputDims(3)
      self:add(nn.Sequential():add(nn.SpatialAdaptiveMaxPooling(level[1], level[2])):add(flatten)
         :add(nn.Contiguous()))
   end
end

function Pyramid:updateOutput(input)
   self.dimension = checks.dimensions(self, input, 3, 4).dim - 2
   return Concat.updateOutput(self, input)
end

local WithinPlanes = torch.class('inn.SpatialSameResponseNormalization', 'nn.Sequential')

-- x / (1 + alpha * the mean of the squares around x) ^ beta
function WithinPlanes:__init(size, alpha, beta)
   nn.Sequential.__init(self)
   size, alpha, beta = size or 3, alpha or 5e-5, beta or 0.75
   self.size, self.alpha, self.beta = size, alpha, beta
   local margin, divisor = math.floor(size / 2), nn.Sequential()
   for _, step in ipairs{
      nn.Square(), nn.SpatialAveragePooling(size, size, 1, 1, margin, margin),
      nn.MulConstant(alpha, true), nn.AddConstant(1, true), nn.Power(beta),
   } do
      divisor:add(step)
   end
   self:add(nn.ConcatTable():add(nn.Identity()):add(divisor)):add(nn.CDivTable())
end

-- Earlier versions held the network in a field.
function WithinPlanes:read(file)
   nn.Module.read(self, file)
   local inner = self._modules or self.modules
   self.modules, self._modules = torch.type(inner) == 'table' and inner or {inner}, nil
end

-- Constants that training leaves alone -----------------------------------------------------------

local Centring = torch.class('inn.MeanSubtraction', 'nn.Module')

function Centring:__init(mean)
   nn.Module.__init(self)
   checks.tensor(self, mean, 'the mean')
   self.mean = mean
end

function Centring:updateOutput(input)
   local mean, rank = self.mean, checks.dimensions(self, input, 3, 4).dim
   mean = mean:dim() == 4 and mean[1] or mean
   checks.matching(self, rank == 4 and input[1] or input, mean, 'an image')
   mean = mean:contiguous():view(1, -1)
   local rows = self.output:resizeAs(input):copy(input):view(-1, mean:size(2))
   rows:csub(mean:expandAs(rows))
   return self.output
end

function Centring:updateGradInput(_, gradOutput)
   self.gradInput = gradOutput
   return gradOutput
end

local Affine = torch.class('inn.ConstAffine', 'nn.Module')

function Affine:__init(planes)
   nn.Module.__init(self)
   self.a, self.b, self.inplace = torch.Tensor(planes), torch.Tensor(planes), false
   self:reset()
end

function Affine:reset()
   self.a:fill(1)
   self.b:zero()
end

local function overPlanes(self, constants, like)
   if checks.dimensions(self, like, 2, 4).size[2] ~= constants:nElement() then
      checks.expected(self, like, 'a batch with %d planes', constants:nElement())
   end
   return tensor.repeated(constants:contiguous(), like._layout, 2)
end

function Affine:updateOutput(input)
   self.output:cmul(input, overPlanes(self, self.a, input))
   return self.output:add(overPlanes(self, self.b, input))
end

function Affine:updateGradInput(input, gradOutput)
   return self.gradInput and self.gradInput:cmul(gradOutput, overPlanes(self, self.a, input))
end

return inn
