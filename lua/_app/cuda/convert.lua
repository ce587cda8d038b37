-- `cudnn.convert`: swaps layers between nn and cudnn through the network's own `replace`.
local equals = require 'torch.t7.gpu.cudnn'
local nn = require 'nn'
local torch = require 'torch'
local fail = require('_host.errors').fail
local pairs = pairs

local SWAPPED = [[ReLU Tanh Sigmoid SoftMax LogSoftMax BatchNormalization SpatialCrossMapLRN]]
local SWAPPED_IN_EACH_RANK = 'Convolution FullConvolution MaxPooling AveragePooling '
   .. 'BatchNormalization'

local toNn, toCudnn = {}, {
   ['nn.SpatialConvolutionMM'] = 'cudnn.SpatialConvolution',
   ['inn.SpatialCrossResponseNormalization'] = 'cudnn.SpatialCrossMapLRN',
}
local names = SWAPPED .. SWAPPED_IN_EACH_RANK:gsub('%S+', ' Spatial%0 Volumetric%0')
for name in names:gmatch('%S+') do
   toCudnn['nn.' .. name], toNn['cudnn.' .. name] = 'cudnn.' .. name, 'nn.' .. name
end

-- Only later versions of cudnn have these, so only a program that made one expects it converted.
for rank in ('Spatial Volumetric'):gmatch('%S+') do
   toNn['cudnn.' .. rank .. 'DilatedConvolution'] = 'nn.' .. rank .. 'DilatedConvolution'
end

local function twin(module, class)
   local fields = {}
   for key, value in pairs(module) do fields[key] = value end
   if class == 'cudnn.SpatialConvolution' then fields.groups = fields.groups or 1 end
   local transposed = class:match('^cudnn%.(.*FullConvolution)')
   if transposed then equals[transposed].adapt(fields) end
   -- cudnn's own conversion loses this setting, and its users' results depend on that.
   if class == 'nn.SpatialAveragePooling' then fields.count_include_pad = false end
   fields.keepsLastWindow, fields.overImages = nil, nil -- the new class decides
   return torch.setmetatable(fields, class)
end

---@param cudnn table
---@return fun(network: table, target: table, isExcluded?: fun(module: table): boolean): table
return function(cudnn)
   return function(network, target, isExcluded)
      local classes = target == nn and toNn or target == cudnn and toCudnn
         or fail('cudnn.convert: expected nn or cudnn as the target, got %s', torch.type(target))
      return network:replace(function(module)
         if torch.type(module) == 'nn.gModule' or isExcluded and isExcluded(module) then
            return module
         end
         local class = classes[torch.type(module)]
         return class and twin(module, class) or module
      end)
   end
end
