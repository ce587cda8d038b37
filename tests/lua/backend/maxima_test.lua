-- Max pooling of floats, at row lengths that call for each width of vector, against doubles.
local check = require 'check'
local nn = require 'nn'
local random = math.random

check.case('values, indices and gradients agree, with ties', function()
   for columns = 3, 40 do
      for stride = 1, 3 do
         local width = random(2, 3)
         local x = torch.Tensor(3, 5, (columns - 1) * stride + width):random(9)
         local pad = random(0, 1)
         local doubles = nn.SpatialMaxPooling(width, 2, stride, 2, pad, pad)
         local floats = doubles:clone():float()
         local y = doubles:forward(x)
         check.truthy(floats:forward(x:float()):double():equal(y))
         check.truthy(floats.indices:equal(doubles.indices))
         check.truthy(floats:backward(x:float(), y:float()):double():equal(doubles:backward(x, y)))
      end
   end
end)

check.done()
