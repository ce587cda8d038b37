-- cuDNN's convolutions and biases, by name. Each call ends in `beta` and a result, which becomes
-- `alpha` times the answer plus `beta` times itself. Its versions differ only in what lies before
-- those: an algorithm and a workspace, which mean nothing here.
local convolution = require '_ops.nn.convolution'
local copy = require '_ops.copy'
local descriptors = require '_app.cuda.raw.descriptors'
local fold = require '_ops.fold'
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local contiguous, tensorAt = copy.contiguous, descriptors.tensorAt

local calls = {}

local scale, sum = map('x; alpha', 'alpha * x'), fold('x', 'x', 'sum')
local blend = map('x, y; alpha, beta', 'alpha * x + beta * y')

local function resultOf(...)
   local beta, handle, pointer = select(-3, ...)
   return tensorAt(handle, pointer), beta[0]
end

-- With a `beta` of 0 the result is not read, so it may hold NaN.
local function store(result, answer, alpha, beta)
   if beta == 0 then return scale(result, answer, alpha) end
   blend(result, answer, result, alpha, beta)
end

local function compute(result, alpha, beta, write)
   if alpha == 1 and beta == 0 and result._layout.contiguous then return write(result) end
   local answer = tensor.blank(result._kind, result._layout)
   write(answer)
   store(result, answer, alpha, beta)
end

local function geometryOf(window, input, weight)
   local settings = descriptors.get(window, 'pad')
   local rank, groups = #settings.pad, settings.groups or 1
   if input.dim ~= rank + 2 or weight.dim ~= rank + 2 or input.size[2] ~= weight.size[2] * groups
      or weight.size[1] % groups ~= 0 then
      fail('cudnn: a filter of size %s does not suit an input of size %s', weight.shape,
           input.shape)
   end
   local g = {
      batch = input.size[1], inputPlanes = input.size[2], outputPlanes = weight.size[1],
      input = {unpack(input.size, 3, input.dim)}, kernel = {unpack(weight.size, 3, weight.dim)},
      stride = settings.stride, pad = settings.pad, dilation = settings.dilation, groups = groups,
   }
   g.output = geometry.windowCounts(g, g.input)
   if math.min(unpack(g.output)) < 1 then
      fail('cudnn: an input of size %s is too small for a filter of size %s', input.shape,
           weight.shape)
   end
   return geometry.new(g)
end

local function outputOf(g) return layouts.new{g.batch, g.outputPlanes, unpack(g.output)} end

local function checkedGeometry(window, input, weight, output)
   local g = geometryOf(window, input._layout, weight._layout)
   if outputOf(g).shape ~= output._layout.shape then
      fail('cudnn: the output has size %s, but the convolution gives %s', output._layout.shape,
           outputOf(g).shape)
   end
   return g
end

function calls.cudnnGetConvolutionNdForwardOutputDim(window, xHandle, wHandle, rank, sizes)
   local output = outputOf(geometryOf(window, descriptors.get(xHandle, 'layout').layout,
                                      descriptors.get(wHandle, 'layout').layout))
   for d = 1, math.min(rank, output.dim) do sizes[d - 1] = output.size[d] end
end

function calls.cudnnConvolutionForward(_, alpha, xHandle, xData, wHandle, wData, window, ...)
   local x, w, y, beta = tensorAt(xHandle, xData), tensorAt(wHandle, wData), resultOf(...)
   local g = checkedGeometry(window, x, w, y)
   compute(y, alpha[0], beta, function(to) convolution.forward(g, to, contiguous(x), w) end)
end

function calls.cudnnConvolutionBackwardData(_, alpha, wHandle, wData, yHandle, yData, window, ...)
   local w, dy, dx, beta = tensorAt(wHandle, wData), tensorAt(yHandle, yData), resultOf(...)
   local g = checkedGeometry(window, dx, w, dy)
   compute(dx, alpha[0], beta, function(to) convolution.backwardData(g, to, contiguous(dy), w) end)
end

function calls.cudnnConvolutionBackwardFilter(_, alpha, xHandle, xData, yHandle, yData, window, ...)
   local x, dy, dw, beta = tensorAt(xHandle, xData), tensorAt(yHandle, yData), resultOf(...)
   local g = checkedGeometry(window, x, dw, dy)
   if beta == 0 then copy.zero(dw) elseif beta ~= 1 then scale(dw, dw, beta) end
   convolution.backwardWeights(g, dw, contiguous(x), contiguous(dy), alpha[0])
end

function calls.cudnnConvolutionBackwardBias(_, alpha, yHandle, yData, ...)
   local dy, db, beta = tensorAt(yHandle, yData), resultOf(...)
   if db:nElement() ~= dy:size(2) then
      fail('cudnn: a bias of size %s does not suit an output of size %s', db._layout.shape,
           dy._layout.shape)
   end
   compute(db, alpha[0], beta, function(to) sum(to, dy:transpose(1, 2)) end)
end

-- Until version 4 a mode came first, which the sizes imply.
function calls.cudnnAddTensor(...)
   local alpha, handle, pointer = select(-6, ...)
   local result, beta = resultOf(...)
   store(result, tensorAt(handle, pointer):expandAs(result), alpha[0], beta)
end

return calls
