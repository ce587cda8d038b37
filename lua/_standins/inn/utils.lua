-- `inn.utils`: replaces the batch normalisations of a trained network by what they come to.
local inn = require 'inn'
local torch = require 'torch'

local utils = {}

local function isNormalisation(module) return torch.type(module):find('BatchNormalization$') end

-- In evaluation the layer computes `scale * x + shift` in each plane.
local function constantsOf(layer)
   local scale = layer.running_var:double():clone():add(layer.eps):rsqrt()
   if layer.weight then scale:cmul(layer.weight:double()) end
   local shift = -torch.cmul(layer.running_mean:double(), scale)
   if layer.bias then shift:add(layer.bias:double()) end
   return scale:typeAs(layer.running_mean), shift:typeAs(layer.running_mean)
end

local function absorb(layer, scale, shift)
   if not layer.bias then
      layer.bias, layer.gradBias = shift:clone():zero(), shift:clone():zero()
   end
   local filters = layer.weight:view(scale:nElement(), -1)
   filters:cmul(scale:view(-1, 1):expandAs(filters))
   layer.bias:cmul(scale):add(shift)
end

local ABSORBS = {
   BatchNormalization = 'nn%.Linear$', SpatialBatchNormalization = 'nn%.SpatialConvolutionM*$',
   VolumetricBatchNormalization = 'nn%.VolumetricConvolution$',
}

---Merges each batch normalisation into the linear layer or convolution just before it, in place.
---@param network table
function utils.foldBatchNorm(network)
   for _, container in ipairs(network:listModules()) do
      for i = torch.isTypeOf(container, 'nn.Sequential') and #container.modules or 0, 2, -1 do
         local before, layer = container.modules[i - 1], container.modules[i]
         local pattern = ABSORBS[torch.type(layer):match('%a*$')]
         if pattern and torch.type(before):find(pattern) then
            absorb(before, constantsOf(layer))
            container:remove(i)
         end
      end
   end
   local left = {}
   network:apply(function(module) left[#left + 1] = isNormalisation(module) and module or nil end)
   if left[1] then print('Couldnt fold these:', left) end
end

---@param network table
---@return table network with an inn.ConstAffine for each batch normalisation
function utils.BNtoFixed(network)
   return network:replace(function(module)
      if not isNormalisation(module) then return module end
      local fixed = inn.ConstAffine(module.running_mean:nElement()):type(module.running_mean:type())
      fixed.a, fixed.b = constantsOf(module)
      return fixed
   end)
end

---@param input any
---@param operate fun(network: table, ...: any)
---@param network table
---@return number change the largest that `operate` makes to an output
function utils.testSurgery(input, operate, network, ...)
   local before = network:forward(input):clone()
   operate(network, ...)
   return before:csub(network:forward(input)):abs():max()
end

return utils
