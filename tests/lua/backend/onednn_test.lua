-- The accelerated back ends of convolution, pooling and softmax against the kernels for doubles,
-- which nn/spatial_reference_test.lua compares with plain loops.
local check = require 'check'
local backend = require '_backend.settings'
local convolution = require '_ops.nn.convolution'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local mklnn = require 'mklnn'
local mkltorch = require 'mkltorch'
local nn = require 'nn'
local oneDnn = require '_backend.dnnl.convolution'
local unfolded = require '_ops.nn.unfolded'
local random, NAN = math.random, 0 / 0

local PASSES = {'forward', 'backwardData', 'backwardWeights'}
local HAS_ONEDNN = backend.accelerated and jit.os == 'Linux' and jit.arch == 'x64'

local function slide(g)
   g.output = geometry.windowCounts(g, g.input)
   return geometry.new(g)
end

local function square(batch, inputs, outputs, side, kernel, stride, pad)
   return slide{
      batch = batch, inputPlanes = inputs, outputPlanes = outputs, input = {side, side + 1},
      kernel = {kernel, kernel}, stride = {stride, stride}, pad = {pad, pad}, dilation = {1, 1},
   }
end

local function randomGeometry()
   local groups = ({1, 1, 2, 8})[random(4)]
   local planes = ({{1, 3, 5, 8, 16, 19}, {8, 16}, [8] = {1}})[groups]
   local g = {
      batch = random(3), groups = groups, inputPlanes = groups * planes[random(#planes)],
      outputPlanes = groups * planes[random(#planes)],
      input = {}, kernel = {}, stride = {}, pad = {}, dilation = {},
   }
   for d = 1, random(3) do
      g.kernel[d], g.stride[d], g.dilation[d] = random(4), random(2), random(4) == 1 and 2 or 1
      g.pad[d] = random(0, g.kernel[d] - 1)
      g.input[d] = geometry.span(g, d) + random(0, 5)
   end
   return slide(g)
end

local function operandsOf(g)
   return {
      x = torch.randn(g.batch * g.inputPlanes * g.inputArea),
      y = torch.randn(g.batch * g.outputPlanes * g.outputArea),
      w = torch.randn(g.outputPlanes * g.inputPlanes / g.groups * g.taps),
      b = random(2) == 1 and torch.randn(g.outputPlanes) or nil,
   }
end

local function resultOf(backEnd, pass, g, operands, name)
   local function get(key) return operands[key] and operands[key]:clone():type(name) end
   local x, y, w = get('x'), get('y'), get('w')
   if pass == 'forward' then backEnd.forward(g, y:fill(NAN), x, w, get('b')) end
   if pass == 'backwardData' then backEnd.backwardData(g, x:fill(NAN), y, w) end
   if pass == 'backwardWeights' then backEnd.backwardWeights(g, w, x, y, -0.5) end
   return ({forward = y, backwardData = x, backwardWeights = w})[pass]:double()
end

local function compare(backEnd, pass, g, operands)
   local got = resultOf(backEnd, pass, g, operands, 'torch.FloatTensor')
   local wanted = resultOf(unfolded, pass, g, operands, 'torch.DoubleTensor')
   local isNan, label = wanted:ne(wanted), pass .. ' ' .. g.key
   check.truthy(got:ne(got):equal(isNan), 'the same NaNs in ' .. label)
   wanted:maskedFill(isNan, 0)
   local error = (got:maskedFill(isNan, 0) - wanted):abs():max() / wanted:abs():max()
   check.near(error, 0, 1e-4, label)
end

check.case('oneDNN agrees with matrix products wherever it has a kernel', function()
   local compared = 0
   for _ = 1, 80 do
      local g = randomGeometry()
      for _, pass in ipairs(PASSES) do
         if oneDnn.supports(pass, g) then
            compare(require '_ops.nn.onednn', pass, g, operandsOf(g))
            compared = compared + 1
         end
      end
   end
   check.equal(compared >= 40, HAS_ONEDNN, compared .. ' comparisons')
end)

local LARGE = {
   slices = square(7, 8, 8, 100, 2, 1, 1), phases = square(3, 3, 64, 131, 11, 4, 2),
   ['phases that leave a margin'] = square(2, 4, 128, 134, 12, 4, 0),
   ['phases of many planes'] = square(4, 64, 128, 48, 4, 2, 1),
}
for name, g in pairs(LARGE) do
   check.case('large batches and NaN: ' .. name, function()
      local operands = operandsOf(g)
      for _, pass in ipairs(PASSES) do
         check.equal(convolution.preferred(pass, g, kinds.Float) ~= 'unfolded', backend.accelerated)
         compare(convolution, pass, g, operands)
      end
      local middle = 20 * g.input[2] + 22
      operands.x[middle], operands.y[10 * g.output[2] + 10] = NAN, NAN
      compare(convolution, 'forward', g, operands)
      compare(convolution, 'backwardData', g, operands)
   end)
end

check.case('layers with few windows use matrix products', function()
   for _, pass in ipairs(PASSES) do
      check.equal(convolution.preferred(pass, square(1, 8, 8, 6, 6, 1, 0), kinds.Float), 'unfolded')
   end
end)

local function distance(a, b) return (a:double() - b:double()):abs():max() end

local function checkCurrent(layer, x, label)
   local reference = layer:clone():double()
   local y = layer:forward(x)
   check.near(distance(y, reference:forward(x:double())), 0, 1e-4, label)
   local wanted = reference:updateGradInput(x:double(), y:double())
   check.near(distance(layer:updateGradInput(x, y), wanted), 0, 1e-3, label)
end

local function strided()
   return nn.SpatialConvolution(16, 32, 4, 4, 2, 2, 1, 1):float(),
          torch.randn(4, 16, 24, 24):float()
end

check.case('a write through data() is seen at once', function()
   local layer, x = strided()
   checkCurrent(layer, x, 'at first')
   layer.weight:data()[5], layer.bias:data()[0] = 3, -2
   checkCurrent(layer, x, 'after the write')
end)

check.case('a frozen layer is right at any size, and again once thawed or trained', function()
   local layer, x = strided()
   local function train() layer:backward(x, layer.output) end
   for _, thaw in ipairs{mklnn.unfreeze, mklnn.freeze, train} do
      check.truthy(mklnn.freeze(layer) == layer)
      for _, input in ipairs{x, x:narrow(1, 1, 3), x} do checkCurrent(layer, input, 'frozen') end
      thaw(layer)
      layer.weight:data()[5] = random()
      checkCurrent(layer, x, 'thawed')
   end
   check.raises('mklnn.freeze: expected an nn module, got a number', mklnn.freeze, 1)
end)

check.case('the number of threads may change between calls', function()
   local layer, x = strided()
   local before = torch.getnumthreads()
   for _, threads in ipairs{1, 3, 2, before} do
      torch.setnumthreads(threads)
      checkCurrent(layer, x, threads .. ' threads')
   end
end)

check.case('float max pooling finds the same maxima and indices as double', function()
   for trial = 1, 150 do
      local kW, kH = random(4), random(4)
      local pool = nn.SpatialDilatedMaxPooling(kW, kH, random(4), random(3),
         random(0, math.floor(kW / 2)), random(0, math.floor(kH / 2)), random(2), random(2))
      if random(2) == 1 then pool:ceil() end
      local x = torch.rand(random(2), trial % 50 == 0 and 500 or 2, random(7, 20), random(7, 40))
      x:mul(6):floor():maskedFill(x:eq(5), NAN):maskedFill(x:eq(4), -math.huge)
      local single = pool:clone():float()
      check.equal(distance(single:forward(x:float()):cmax(-9), pool:forward(x):cmax(-9)), 0)
      check.truthy(single.indices:equal(pool.indices), tostring(pool))
   end
end)

local function checkAgainstDouble(layer, x, tolerance)
   local single, y = layer:clone():float(), layer:forward(x)
   local dy = torch.randn(y:size())
   for _, pair in ipairs{{single:forward(x:float()), y},
                         {single:backward(x:float(), dy:float()), layer:backward(x, dy)}} do
      local got, wanted = pair[1]:double(), pair[2]:clone()
      local isNan = wanted:ne(wanted)
      check.truthy(got:ne(got):equal(isNan), 'the same NaNs')
      check.near(distance(got:maskedFill(isNan, 0), wanted:maskedFill(isNan, 0)), 0, tolerance,
                 tostring(layer))
   end
end

check.case('large average pooling', function()
   for trial = 1, 12 do
      local pool = nn.SpatialAveragePooling(3, 4, random(2), 2, random(0, 1), random(0, 2))
      pool.ceil_mode, pool.count_include_pad = trial % 2 == 0, trial % 4 < 2
      local x = torch.rand(trial == 1 and 19 or 3, random(15, 17), 70, 65)
      x[{1, 2, 9, 9}] = NAN
      checkAgainstDouble(pool, x, 1e-5)
   end
end)

check.case('large max pooling, backward', function()
   local pool, x = nn.SpatialMaxPooling(3, 3, 2, 2), torch.rand(7, 31, 27, 25):float():double()
   checkAgainstDouble(pool, x, 1e-5)
   local y = pool:float():forward(x:float())
   for _, stray in ipairs{-1, 27 * 25 + 1} do
      pool.indices[{7, 31, 1, 1}] = stray
      check.raises('is outside a plane', pool.backward, pool, x:float(), y)
   end
end)

check.case('large softmax', function()
   for _, layer in ipairs{nn.SoftMax(), nn.LogSoftMax()} do
      local x = torch.randn(700, 101):mul(3)
      x[{2, 2}] = -200
      checkAgainstDouble(layer, x, 1e-4)
      x[{5, 7}] = NAN
      checkAgainstDouble(layer, x, 1e-4)
   end
   local x = torch.randn(700, 101):float()
   local wanted = mkltorch.softmax(x:double())
   check.near(distance(mkltorch.softmax(x, x), wanted), 0, 1e-6, 'in place')
end)

check.done()
