-- Max pooling at row lengths that call for each width of vector, against that of volumes.
local check = require 'check'
local nn = require 'nn'
local random = math.random

local function compare(x, width, stride, pad)
   local volumes = nn.VolumetricMaxPooling(1, width, 2, 1, stride, 2, 0, pad, pad)
   local solid = x:view(x:size(1), 1, x:size(2), x:size(3))
   local y, indices = volumes:forward(solid), nil
   local gradient = y:clone():random(9)
   local wanted = volumes:backward(solid, gradient):select(2, 1)
   for _, class in ipairs{'torch.FloatTensor', 'torch.DoubleTensor'} do
      local layer = nn.SpatialMaxPooling(width, 2, stride, 2, pad, pad):type(class)
      check.truthy(layer:forward(x:type(class)):double():equal(y:select(2, 1)))
      check.truthy(layer.indices:equal(indices or layer.indices))
      check.truthy(layer:backward(x:type(class), gradient:select(2, 1):type(class)):double()
                      :equal(wanted))
      indices = layer.indices
   end
end

check.case('values, indices and gradients agree, with ties', function()
   for columns = 1, 40 do
      for stride = 1, 3 do
         local width = random(2, 3)
         compare(torch.Tensor(3, 5, (columns - 1) * stride + width):random(9), width, stride,
                 random(0, 1))
      end
   end
end)

check.case('many small planes, in several pieces', function()
   for side = 2, 5 do compare(torch.Tensor(40000, side, side):random(9), 2, 2, 0) end
end)

check.done()
