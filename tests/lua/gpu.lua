-- GPU checkpoints as cunn and cudnn write them, each with a CPU network that it must equal.
local nn = require 'nn'
local records = require 'torch.t7.records'

local gpu = {}

---The bytes of `value` with every float, half and long tensor renamed to its Cuda class.
function gpu.serialize(value)
   local bytes = torch.serialize(value)
   local function text(name) return string.char(#name + 6) .. '\0\0\0torch.' .. name end
   for name in ('FloatTensor FloatStorage HalfTensor HalfStorage LongTensor'):gmatch('%S+') do
      local pattern = text(name):gsub('%z', '%%z')
      bytes = bytes:gsub(pattern, text('Cuda' .. name:gsub('Float', '')))
   end
   return bytes
end

local function object(class, fields, version, header)
   fields.output, fields.gradInput = torch.FloatTensor(), torch.FloatTensor()
   fields._type = 'torch.FloatTensor'
   return records.new('object',
                      {class = class, fields = fields, version = version or 1, header = header})
end

local function cudnn(name, fields, version)
   fields = fields or {}
   fields.iSize = torch.LongStorage(4)
   return object('cudnn.' .. name, fields, version)
end
gpu.cudnn = cudnn

-- The fields of an nn layer, with changes; false removes one.
local function like(module, changes)
   local fields = {}
   for key, value in pairs(module:float()) do fields[key] = value end
   for key, value in pairs(changes or {}) do fields[key] = value or nil end
   return fields
end

local function randn(...) return torch.randn(...):float() end

-- Grouped filters equal full ones that are zero outside the diagonal blocks.
local function grouped(name, full, input)
   local weight = full:float().weight
   local rows, columns = weight:size(1) / 2, weight:size(2) / 2
   weight[{{1, rows}, {columns + 1, -1}}]:zero()
   weight[{{rows + 1, -1}, {1, columns}}]:zero()
   local blocks = torch.cat(weight[{{1, rows}, {1, columns}}],
                            weight[{{rows + 1, -1}, {columns + 1, -1}}], 1)
   local changes = {groups = 2, weight = blocks, gradWeight = blocks:clone():zero()}
   return {cudnn(name, like(full, changes)), full, input}
end

local function same(module, input, changes, version)
   return {cudnn(torch.type(module):sub(4), like(module, changes), version), module, input}
end

local function sequence(...)
   local network = nn.Sequential()
   for _, module in ipairs{...} do network:add(module) end
   return network:float()
end

local function parallel(class, version)
   local first = nn.SpatialConvolution(4, 2, 3, 3)
   local fields = {dimension = 1, gpuAssignments = {1, 2}, modules = {
      cudnn('SpatialConvolution', like(first)), nn.SpatialConvolution(4, 2, 3, 3):float(),
   }}
   local record = object(class, fields, version, {1, 2})
   if version == 3 then fields.impl = object('nn.DataParallelTable.Threads', {dpt = record}) end
   local outer = sequence(nn.Tanh())
   outer.modules[2] = record
   return {outer, sequence(nn.Tanh(), first), randn(2, 4, 5, 5)}
end

local function inGraph()
   require 'nngraph'
   local function graph(module)
      local x = nn.Identity()()
      return nn.gModule({x}, {nn.CAddTable(){module(x), x}}):float()
   end
   local relu = nn.ReLU()
   local saved, record = graph(relu), cudnn('ReLU', {inplace = false})
   for key in pairs(relu) do relu[key] = nil end
   for key, value in pairs(record) do relu[key] = value end
   setmetatable(relu, getmetatable(record))
   return {saved, graph(nn.ReLU()), randn(3, 2)}
end

local function oldNormalisation()
   local module = nn.SpatialBatchNormalization(4):float()
   module.running_var:uniform(1, 2)
   module:evaluate()
   local inverse = (module.running_var + module.eps):pow(-0.5)
   local case = same(module, randn(2, 4, 3, 3), {running_var = false, running_std = inverse})
   case[1].fields.train = false
   return case
end

local function temporal(padding)
   local module = nn.TemporalConvolution(3, 4, 2, 1)
   local saved = cudnn('TemporalConvolution', like(module, {
      kW = 3, kH = 2, dW = 1, dH = 1, padW = 0, padH = padding, nInputPlane = 1, groups = 1}))
   return {saved, padding == 0 and module or sequence(nn.Padding(2, -1), nn.Padding(2, 1), module),
           randn(2, 5, 3)}
end

local function half()
   local network = sequence(nn.Linear(3, 3), nn.Tanh())
   network:add(network:get(1):clone('weight', 'bias', 'gradWeight', 'gradBias'))
   network:type('torch.HalfTensor')
   return {network, network:clone():float(), randn(2, 3)}
end

local function floatIndices()
   local network = sequence(nn.LookupTable(5, 4), nn.SpatialMaxPooling(1, 1), nn.Max(2))
   local input = torch.FloatTensor{{1, 5}, {2, 2}}
   network:forward(input)
   local saved = network:clone()
   for i, field in ipairs{'_input', 'indices', '_indices'} do
      saved:get(i)[field] = saved:get(i)[field]:float()
   end
   saved:get(1)._count = torch.FloatTensor()
   return {saved, network, input}
end

local function crossEntropy(weights)
   local nll = nn.SpatialClassNLLCriterion(weights):float()
   return cudnn('SpatialCrossEntropyCriterion',
                {nll = nll, slsm = cudnn('SpatialLogSoftMax'), sizeAverage = true})
end

---@return table<string, table> cases each is {saved, equal network, input, target or nil}
function gpu.cases()
   torch.manualSeed(1)
   local image, volume, weights = randn(2, 4, 5, 5), randn(2, 4, 3, 4, 4), torch.rand(4):float()
   local function loss(fold)
      local network = sequence(fold, nn.SpatialLogSoftMax())
      return nn.ModuleCriterion(nn.SpatialClassNLLCriterion(weights), network,
                                nn.View(2, -1, 4)):float()
   end
   local function labels(...) return torch.FloatTensor(...):random(4) end
   local function channels(module)
      return sequence(nn.View(2, 4, 12, 4), module, nn.View(2, 4, 3, 4, 4))
   end
   local gpuWrapper = nn.GPU(nn.Linear(3, 2), 2):float()
   return {
      convolution = same(nn.SpatialConvolution(4, 2, 3, 2, 2, 1, 1, 0), image, {groups = 1}),
      oldConvolution = same(nn.SpatialConvolution(4, 2, 3, 3), image, {padW = false, padH = false}),
      dilated = same(nn.SpatialDilatedConvolution(4, 2, 2, 2, 1, 1, 0, 0, 2, 2), image),
      oldFull = same(nn.SpatialFullConvolution(4, 2, 3, 3, 2, 2), image,
                     {adjW = false, adjH = false}),
      volumetric = same(nn.VolumetricConvolution(4, 2, 2, 2, 2), volume),
      volumetricFull = same(nn.VolumetricFullConvolution(4, 2, 2, 2, 2), volume),
      grouped = grouped('SpatialConvolution', nn.SpatialConvolution(4, 6, 3, 3), image),
      groupedSample = grouped('SpatialConvolution', nn.SpatialConvolution(4, 6, 3, 3), image[1]),
      groupedFull = grouped('SpatialFullConvolution', nn.SpatialFullConvolution(4, 6, 2, 2), image),
      groupedVolume = grouped('VolumetricConvolution',
                              nn.VolumetricConvolution(4, 2, 2, 2, 2), volume),
      temporal = temporal(0), paddedTemporal = temporal(1),
      max = same(nn.SpatialMaxPooling(2, 2):ceil(), image, {indices = false}),
      volumetricMax = same(nn.VolumetricMaxPooling(2, 2, 2):ceil(), volume, {indices = false}),
      average = same(nn.SpatialAveragePooling(3, 3, 2, 2, 1, 1), image,
                     {divide = false, count_include_pad = false, ceil_mode = false}),
      excluding = same(nn.SpatialAveragePooling(3, 3, 2, 2, 1, 1):setCountExcludePad(), image,
                       {count_include_pad = false, divide = false,
                        mode = 'CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING'}),
      paddedAverage = {
         cudnn('VolumetricAveragePooling', like(nn.VolumetricAveragePooling(2, 2, 2), {padW = 1})),
         sequence(nn.Padding(5, -1), nn.Padding(5, 1), nn.VolumetricAveragePooling(2, 2, 2)),
         volume},
      relu = {cudnn('ReLU'), sequence(nn.ReLU()), image},
      tanh = {cudnn('Tanh', {inplace = true}), sequence(nn.Tanh()), image},
      sigmoid = {cudnn('Sigmoid'), sequence(nn.Sigmoid()), image},
      clipped = {cudnn('ClippedReLU', {ceiling = 0.5}), sequence(nn.HardTanh(0, 0.5)), image},
      softMax = same(nn.SoftMax(), randn(2, 3)), logSoftMax = same(nn.LogSoftMax(), randn(2, 3)),
      spatialSoftMax = same(nn.SpatialSoftMax(), image),
      spatialLogSoftMax = same(nn.SpatialLogSoftMax(), image),
      volumetricSoftMax = {cudnn('VolumetricLogSoftMax', {ssm = cudnn('SpatialSoftMax')}),
                           channels(nn.SpatialLogSoftMax()), volume},
      lrn = same(nn.SpatialCrossMapLRN(3, 0.1), image),
      normalisation = same(nn.BatchNormalization(3), randn(4, 3), nil, 2),
      volumetricNormalisation = same(nn.VolumetricBatchNormalization(4), volume, nil, 2),
      oldNormalisation = oldNormalisation(),
      crossEntropy = {crossEntropy(weights), loss(nn.Identity()),
                      randn(2, 4, 3, 4), labels(2, 3, 4)},
      volumetricCrossEntropy = {
         cudnn('VolumetricCrossEntropyCriterion', {scec = crossEntropy(weights)}),
         loss(nn.View(2, 4, 12, 4)), volume, labels(2, 3, 4, 4)},
      parallel1 = parallel('nn.DataParallelTable', 1),
      parallel2 = parallel('nn.DataParallelTable', 2),
      parallel3 = parallel('nn.DataParallelTable', 3), fbParallel = parallel('nn.DataParallel', 1),
      wrapper = {gpuWrapper, gpuWrapper:get(1), randn(3)},
      graph = inGraph(), half = half(), floatIndices = floatIndices(),
   }
end

---@return any output
---@return Tensor gradInput
function gpu.run(network, input, target)
   input = input:clone()
   local output = network:forward(input, target)
   output = target and output or output:clone()
   return output, network:backward(input, target or output:clone()):clone()
end

return gpu
