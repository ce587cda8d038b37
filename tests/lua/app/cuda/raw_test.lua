-- cuDNN's own calls, as programs' copies of its convolutions make them.
local check = require 'check'
require('_app.cuda').enable()
local cudnn = require 'cudnn'
local ffi = require 'ffi'
local find = require 'cudnn.find'
local nn = require 'nn'

torch.manualSeed(1)
local call, FLOAT = cudnn.errcheck, 'CUDNN_DATA_FLOAT'

local function random(...) return torch.randn(...):cuda() end
local function number(value) return ffi.new('float[1]', value) end

-- A descriptor and a pointer. The tensor keeps the former alive.
local held = setmetatable({}, {__mode = 'k'})
local function operand(t)
   held[t] = held[t] or cudnn.toDescriptor(t)
   return held[t][0], t:data()
end

local function run(name, alpha, first, second, window, beta, result)
   local a, aData = operand(first)
   local b, bData = operand(second)
   find.checkedCall({}, name, cudnn.getHandle(), number(alpha), a, aData, b, bData, window[0],
                    find.get():forwardAlgorithm(), nil, 0, number(beta), operand(result))
   return result
end

for _, case in ipairs{
   {nn.SpatialDilatedConvolution(2, 3, 3, 2, 2, 1, 1, 0, 1, 2), {2, 2, 6, 7},
    {padA = {0, 1}, filterStrideA = {1, 2}, dilationA = {2, 1}}},
   {nn.VolumetricConvolution(2, 3, 2, 3, 2, 1, 1, 2, 0, 1, 0), {2, 2, 3, 5, 4},
    {padA = {0, 0, 1.5}, filterStrideA = {1, 2, 1}}},
} do
   check.case('the three passes equal those of ' .. torch.type(case[1]), function()
      local layer, x = case[1]:cuda(), random(unpack(case[2]))
      local window, w = cudnn.setConvolutionDescriptor(case[3]), layer.weight
      layer.bias:zero()
      layer:zeroGradParameters()
      local y = layer:forward(x)
      local dy = y:clone():normal()
      local dx = layer:backward(x, dy)
      local sizes = torch.IntTensor(x:dim())
      call('cudnnGetConvolutionNdForwardOutputDim', window[0], operand(x), (operand(w)), x:dim(),
           sizes:data())
      check.equal(sizes:totable(), y:size():totable())
      for _, factors in ipairs{{1, 0, 0 / 0}, {2, 0, 0 / 0}, {0.5, 1, 3}, {1, -2, 3}} do
         local alpha, beta, before = unpack(factors)
         for name, pass in pairs{Forward = {x, w, y}, BackwardData_v3 = {w, dy, dx},
                                 BackwardFilter = {x, dy, layer.gradWeight}} do
            check.near(run('cudnnConvolution' .. name, alpha, pass[1], pass[2], window, beta,
                           pass[3]:clone():fill(before)),
                       pass[3] * alpha + beta * 3, 1e-4, name)
         end
      end
   end)
end

check.case('groups are slices, or a count', function()
   local layer, x = cudnn.SpatialConvolution(4, 6, 2, 2, 1, 1, 0, 0, 2):noBias():cuda(),
      random(2, 4, 3, 3)
   local settings, y = {padA = {0, 0}, filterStrideA = {1, 1}}, random(2, 6, 2, 2)
   for group = 0, 1 do
      run('cudnnConvolutionForward', 1, x:narrow(2, 2 * group + 1, 2),
          layer.weight:narrow(1, 3 * group + 1, 3), cudnn.setConvolutionDescriptor(settings), 0,
          y:narrow(2, 3 * group + 1, 3))
   end
   check.near(y, layer:forward(x), 1e-5)
   settings.groupCount = 2
   check.near(run('cudnnConvolutionForward', 1, x, layer.weight,
                  cudnn.setConvolutionDescriptor(settings), 0, y:zero()), layer.output, 1e-5)
end)

check.case('a bias is added along the planes, and its gradient sums over the rest', function()
   local bias, y = torch.CudaDoubleTensor{1, 2}:view(1, 2, 1, 1), torch.ones(3, 2, 1, 2)
   y = y:type('torch.CudaDoubleTensor')
   local one, b, bData = cudnn.scalar(y, 1), operand(bias)
   call('cudnnAddTensor', nil, one, b, bData, one, operand(y))
   call('cudnnAddTensor', nil, 'CUDNN_ADD_SAME_C', one, b, bData, one, operand(y))
   check.equal(y[3], {{{3, 3}}, {{5, 5}}})
   local dy, dyData = operand(y)
   call('cudnnConvolutionBackwardBias', nil, number(0.5), dy, dyData, one, b, bData)
   check.equal(bias:view(2), {10, 17})
end)

check.case('older layers make their own descriptors, and ask for an algorithm', function()
   local filter, sizes = ffi.new('struct cudnnFilterStruct *[1]'), ffi.new('int[4]', 5, 1, 2, 2)
   call('cudnnCreateFilterDescriptor', filter)
   call('cudnnSetFilterNdDescriptor', filter[0], FLOAT, 4, sizes)
   local window = cudnn.setConvolutionDescriptor{padA = {0, 0}, filterStrideA = {1, 1}}
   local x = cudnn.toDescriptor(random(1, 1, 4, 3))
   local function measure()
      call('cudnnGetConvolutionNdForwardOutputDim', window[0], x[0], filter[0], 4, sizes)
   end
   measure()
   check.equal({sizes[1], sizes[2], sizes[3]}, {5, 3, 2})
   local bytes, found = torch.LongTensor{9}, torch.IntTensor{0}
   call('cudnnGetConvolutionBackwardDataWorkspaceSize', nil, filter[0], bytes:data())
   call('cudnnFindConvolutionForwardAlgorithm', nil, 1, found:data(),
        ffi.new('cudnnConvolutionFwdAlgoPerf_t[1]'))
   check.equal({bytes[1], found[1]}, {0, 1})
   call('cudnnDestroyFilterDescriptor', filter[0])
   check.raises('has been destroyed', measure)
end)

check.case('what does not fit, or is missing, is named', function()
   local window = cudnn.setConvolutionDescriptor{padA = {0, 0}, filterStrideA = {1, 1}}
   local function forward(x, y)
      run('cudnnConvolutionForward', 1, x, random(3, 2, 2, 2), window, 0, y)
   end
   check.raises('does not suit an input of size 1x5x4x4', forward, random(1, 5, 4, 4), random(1, 1))
   check.raises('too small', forward, random(1, 2, 1, 4), random(1, 1))
   check.raises('the convolution gives 1x3x3x3', forward, random(1, 2, 4, 4), random(1, 3, 2, 2))
   check.raises('a stride must be at least 1', cudnn.setConvolutionDescriptor,
                {padA = {0}, filterStrideA = {0}})
   check.raises('CUDNN_CONVOLUTION is not supported', cudnn.setConvolutionDescriptor,
                {padA = {0}, filterStrideA = {1}, mode = 'CUDNN_CONVOLUTION'})
   check.raises('CUDNN_TENSOR_NHWC is not supported', cudnn.setFilterDescriptor,
                {filterDimA = {1, 1, 1, 1}, dataType = FLOAT, format = 'CUDNN_TENSOR_NHWC'})
   check.raises('cudnnPoolingForward is not supported', call, 'cudnnPoolingForward')
end)

check.done()
