-- Max pooling at row lengths that call for each width of vector, against that of volumes;
-- and the other pooling kernels at such lengths, against plain loops.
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

local CLASSES = {'torch.FloatTensor', 'torch.DoubleTensor'}

check.case('frames keep the first maximum, and none where nothing wins', function()
   for features = 1, 20 do
      local x = torch.Tensor(2, 3, features):random(3)
      x[{2, {}, features}] = 0 / 0
      local wanted = x:clone():zero()
      for i = 1, 2 * features - 1 do
         local n, f = math.ceil(i / features), (i - 1) % features + 1
         local first = 1
         for t = 2, 3 do first = x[{n, t, f}] > x[{n, first, f}] and t or first end
         wanted[{n, first, f}] = 1
      end
      for _, class in ipairs(CLASSES) do
         local layer, input = nn.TemporalMaxPooling(3):type(class), x:type(class)
         check.equal(layer:backward(input, layer:forward(input):clone():fill(1)):double(), wanted)
         check.equal(layer.indices[{2, 1, features}], -1)
      end
   end
end)

check.case('windows longer than a byte can count find their maxima again', function()
   for _, case in ipairs{
      {nn.TemporalMaxPooling(70000), {70000, 1}},
      {nn.VolumetricMaxPooling(300, 2, 2), {1, 300, 2, 2}},
      {nn.VolumetricMaxPooling(2, 2, 300), {1, 2, 300, 2}},
      {nn.VolumetricMaxPooling(2, 300, 2), {1, 2, 2, 300}},
   } do
      local layer, x = case[1], torch.zeros(unpack(case[2]))
      x:view(-1)[x:nElement() - 1] = 1
      check.truthy(layer:backward(x, layer:forward(x)):equal(x))
   end
end)

check.case('planes in groups give what each gives alone', function()
   for planes = 1, 9 do
      local x = torch.Tensor(planes, 5, 7):random(9)
      local all, one = nn.SpatialAdaptiveMaxPooling(3, 2), nn.SpatialAdaptiveMaxPooling(3, 2)
      local gradInput = all:backward(x, all:forward(x))
      for p = 1, planes do
         local plane = x:narrow(1, p, 1)
         check.equal(one:backward(plane, one:forward(plane))[1], gradInput[p])
      end
   end
end)

check.case('sums of windows at each length of row', function()
   for _, width in ipairs{4, 5, 7, 8, 9, 16, 17, 31, 32, 33, 64, 70} do
      local x = torch.Tensor(random(9), 10, width):random(9)
      local means = x:unfold(2, 4, 3):unfold(3, 4, 3):sum(5):sum(4):div(16)
      local gradient = means:clone():random(9)
      for _, class in ipairs(CLASSES) do
         local layer = nn.SpatialAveragePooling(4, 4, 3, 3):type(class)
         local y = layer:forward(x:type(class)):double()
         check.equal(y, means:viewAs(y))
         local gradInput = layer:backward(x:type(class), gradient:viewAs(y):type(class)):double()
         check.equal(gradInput:dot(x), gradient:dot(means))
      end
   end
end)

-- The fallback adds its terms to a positive zero.
if require('_backend.simd').available() then
   check.case('padding and interpolation keep the sign of a zero', function()
      local x = torch.Tensor(5, 3, 3):fill(-1):mul(0)
      for _, layer in ipairs{nn.SpatialReplicationPadding(1), nn.SpatialUpSamplingBilinear(2)} do
         local y = layer:forward(x)
         check.equal(y:clone():fill(1):cdiv(y):max(), -math.huge)
      end
   end)
end

check.done()
