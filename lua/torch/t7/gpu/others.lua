-- The nn equals of layers from inn, ccn2, fbcunn, fbnn, cunnx, extracunn, clnn and early cunn.
-- Each entry builds a module from the saved fields, or returns nil and why these settings have no
-- equal. A remark on how the module differs may follow it.
local copy = require '_ops.copy'
local cudnn = require 'torch.t7.gpu.cudnn'
local layouts = require '_tensor.layout'
local records = require 'torch.t7.records'
local tensor = require '_tensor'
local pairs, ipairs, type, floor, getmetatable = pairs, ipairs, type, math.floor, getmetatable

---@type table<string, fun(saved: table, parts: Parts): table?, string?> by class
local others = {}

local DAMAGED = 'lacks its settings, or has weights that do not fit them'

-- Fields that are not named are the GPU's buffers and plans.
local function keep(saved, names, fields)
   for name in names:gmatch('%S+') do fields[name] = saved[name] end
   return fields
end

local PARAMETERS = 'weight bias gradWeight gradBias '

local function areCounts(...)
   for i = 1, select('#', ...) do
      local value = select(i, ...)
      if type(value) ~= 'number' or value < 0 or value % 1 ~= 0 then return false end
   end
   return true
end

local function isFilled(t) return tensor.kindOf(t) and t._layout.count > 0 end

-- Gives the weight and its gradient the shape `sizes`, from `arrange(t)`.
local function reshapeWeights(fields, sizes, arrange)
   local count = 1
   for _, size in ipairs(sizes) do count = count * size end
   for _, name in ipairs{'weight', 'gradWeight'} do
      local t = fields[name]
      if isFilled(t) then
         if t._layout.count ~= count or not t._layout.contiguous then return false end
         fields[name] = tensor.view(arrange and arrange(t) or t, layouts.new(sizes))
      end
   end
   return true
end

local function pooling(parts, sort, fields, roundsUp)
   fields.ceil_mode = roundsUp
   cudnn[sort].adapt(fields, parts)
   return parts.module('nn.' .. sort, fields)
end

local function acrossPlanes(parts, size, alpha, beta, k)
   if size % 2 ~= 1 then return nil, 'has an even size, which nn cannot normalise over' end
   return parts.module('nn.SpatialCrossMapLRN', {size = size, alpha = alpha, beta = beta, k = k})
end

-- inn ----------------------------------------------------------------------------------------

for _, sort in ipairs{'SpatialMaxPooling', 'SpatialAveragePooling'} do
   others['inn.' .. sort] = function(saved, parts)
      return pooling(parts, sort, keep(saved, 'kW kH dW dH padW padH count_include_pad', {}), true)
   end
end

others['inn.SpatialCrossResponseNormalization'] = function(saved, parts)
   if not areCounts(saved.size) then return nil, DAMAGED end
   return acrossPlanes(parts, saved.size, saved.alpha, saved.beta, saved.k or 1)
end

local function isList(value)
   return type(value) == 'table' and not getmetatable(value) and value[1] ~= nil
end

-- It holds a network of nn layers, in a place that depends on its version.
local function withinPlanes(saved, parts)
   local inner = saved._modules or saved.modules
   if isList(inner) then return parts.sequence(inner) end
   if type(inner) ~= 'table' or not (records.sortOf(inner) or inner.modules) then
      return nil, DAMAGED
   end
   return inner
end
others['inn.SpatialSameResponseNormalization'] = withinPlanes
others['inn.LocalResponseNormalization'] = withinPlanes

others['inn.SpatialPyramidPooling'] = function(saved, parts)
   if not isList(saved.modules) then return nil, DAMAGED end
   return parts.sequence{parts.fork(saved.modules), parts.join(1, 1)}
end

-- nn has no layer with a constant for each plane or pixel.
local TRAINABLE = 'in which its constants are parameters'

local function componentwise(parts, class, field, gradient, values)
   return parts.module(class, {
      [field] = values, [gradient] = copy.clone(values):zero(), size = values:size(),
   })
end

local function isPacked(t) return isFilled(t) and t._layout.contiguous end

others['inn.ConstAffine'] = function(saved, parts)
   if not (isPacked(saved.a) and isPacked(saved.b)) then return nil, DAMAGED end
   return parts.sequence{
      componentwise(parts, 'nn.CMul', 'weight', 'gradWeight', saved.a:view(1, -1, 1, 1)),
      componentwise(parts, 'nn.CAdd', 'bias', 'gradBias', saved.b:view(1, -1, 1, 1)),
   }, TRAINABLE
end

others['inn.MeanSubtraction'] = function(saved, parts)
   local mean = saved.mean
   if isFilled(mean) and mean:dim() == 4 then mean = mean[1] end -- expanded over its last batch
   if not isPacked(mean) then return nil, DAMAGED end
   return componentwise(parts, 'nn.CAdd', 'bias', 'gradBias', copy.clone(mean):mul(-1)), TRAINABLE
end

-- cuda-convnet's layers, whose batch is the last dimension ---------------------------------------

local function batchLast(parts, ...)
   local modules = {parts.swaps{{1, 4}, {2, 4}, {3, 4}}, ...}
   modules[#modules + 1] = parts.swaps{{3, 4}, {2, 4}, {1, 4}}
   return parts.sequence(modules)
end

-- `extra` rows and columns of zeros follow the image, beyond the padding on all sides.
local function convnetConvolution(saved, parts, fields, extra)
   local inputs, outputs, groups = saved.nInputPlane, saved.nOutputPlane, saved.groups or 1
   if not areCounts(inputs, outputs, groups, fields.kW, fields.kH, extra) then
      return nil, DAMAGED
   end
   local function filtersFirst(t)
      local matrix = layouts.of(t._layout.count / outputs, outputs)
      return copy.clone(tensor.view(t, layouts.transposed(matrix, 1, 2)))
   end
   keep(saved, PARAMETERS .. 'nInputPlane nOutputPlane groups', fields)
   local sizes = {outputs, inputs / groups, fields.kH, fields.kW}
   if not reshapeWeights(fields, sizes, filtersFirst) then return nil, DAMAGED end
   local convolution = parts.convolution(fields)
   if extra == 0 then return batchLast(parts, convolution) end
   return batchLast(parts, parts.padding(2, extra, 3), parts.padding(3, extra, 3), convolution)
end

others['ccn2.SpatialConvolution'] = function(saved, parts)
   local size, step, padding = saved.kH, saved.dH, saved.padding or 0
   if not areCounts(step) then return nil, DAMAGED end
   local fields = {kW = size, kH = size, dW = step, dH = step, padW = padding, padH = padding}
   return convnetConvolution(saved, parts, fields, step - 1) -- its output size rounds up
end

others['nn.SpatialConvolutionCUDA'] = function(saved, parts)
   local total = saved.padding or 0 -- of both sides
   if not areCounts(total) then return nil, DAMAGED end
   local fields = keep(saved, 'kW kH dW dH', {padW = floor(total / 2), padH = floor(total / 2)})
   return convnetConvolution(saved, parts, fields, total % 2)
end

for name, sort in pairs{Max = 'SpatialMaxPooling', Avg = 'SpatialAveragePooling'} do
   others['ccn2.Spatial' .. name .. 'Pooling'] = function(saved, parts)
      local fields = keep(saved, 'kW dW', {kH = saved.kW, dH = saved.dW})
      return batchLast(parts, pooling(parts, sort, fields, true))
   end
end

others['nn.SpatialMaxPoolingCUDA'] = function(saved, parts)
   return batchLast(parts, pooling(parts, 'SpatialMaxPooling', keep(saved, 'kW kH dW dH', {})))
end

others['ccn2.SpatialCrossResponseNormalization'] = function(saved, parts)
   if saved.blocked then return nil, 'normalises in blocks, which nn cannot do' end
   if not areCounts(saved.size) or type(saved.addScale) ~= 'number' then return nil, DAMAGED end
   local layer, reason =
      acrossPlanes(parts, saved.size, saved.addScale * saved.size, saved.powScale, saved.minDiv)
   return layer and batchLast(parts, layer), reason
end

-- fbcunn, fbnn, cunnx, extracunn and early cunn ------------------------------------------------

local function shapeFilters(fields)
   return areCounts(fields.nOutputPlane, fields.nInputPlane, fields.kH, fields.kW)
      and reshapeWeights(fields, {fields.nOutputPlane, fields.nInputPlane, fields.kH, fields.kW})
end

others['nn.SpatialConvolutionNoBias'] = function(saved, parts)
   local fields = keep(saved, 'weight gradWeight nInputPlane nOutputPlane kW kH dW dH', {
      padW = saved.padding or saved.padW or 0, padH = saved.padding or saved.padH or 0,
   })
   if not shapeFilters(fields) then return nil, DAMAGED end
   return parts.convolution(fields)
end

others['nn.SpatialConvolutionMM_BHWD'] = function(saved, parts)
   if (saved.padding or 0) ~= 0 then return nil, 'has padding, which cunn never implemented' end
   local fields = keep(saved, PARAMETERS .. 'nInputPlane nOutputPlane kW kH dW dH',
                       {padW = 0, padH = 0})
   if not shapeFilters(fields) then return nil, DAMAGED end
   return parts.sequence{
      parts.swaps{{2, 4}, {3, 4}}, parts.convolution(fields), parts.swaps{{3, 4}, {2, 4}},
   }
end

local function fourierConvolution(saved, parts)
   return parts.convolution(keep(saved, PARAMETERS .. 'kW kH dW dH', {
      nInputPlane = saved.nInputPlane or saved.inputPlanes, padW = saved.padLeft or 0,
      nOutputPlane = saved.nOutputPlane or saved.outputPlanes, padH = saved.padUp or 0,
   }))
end
others['fbnn.SpatialConvolution'] = fourierConvolution
for name in ([[CuFFT FBFFT FBFFTGemm FFTTiled FFTTiledSync FFTTiledAsync
   FFTTiledIterated]]):gmatch('%S+') do
   others['nn.SpatialConvolution' .. name] = fourierConvolution
end

for _, name in ipairs{'BatchNormalization', 'SpatialBatchNormalization'} do
   others['fbnn.' .. name] = function(saved, parts)
      if type(saved.eps) ~= 'number' then return nil, DAMAGED end
      local fields = keep(saved, 'eps momentum running_mean running_std', {})
      if saved.affine ~= false then keep(saved, PARAMETERS, fields) end
      cudnn[name].adapt(fields, parts)
      return parts.module('nn.' .. name, fields)
   end
end

others['nn.TemporalConvolutionFB'] = function(saved, parts)
   local fields = keep(saved, PARAMETERS .. 'inputFrameSize outputFrameSize kW dW', {})
   if not areCounts(saved.inputFrameSize, saved.outputFrameSize, saved.kW)
      or not reshapeWeights(fields, {saved.outputFrameSize, saved.kW * saved.inputFrameSize}) then
      return nil, DAMAGED
   end
   return parts.module('nn.TemporalConvolution', fields)
end

others['nn.LookupTableGPU'] = function(saved, parts)
   if saved.unk_index then return nil, 'has an unk_index, which nn.LookupTable lacks' end
   local lookup = parts.module('nn.LookupTable', keep(saved, 'weight gradWeight', {}))
   return saved.featuresInDim2 and parts.sequence{lookup, parts.swaps{{2, 3}}} or lookup
end

local function unbiased(saved, parts)
   return parts.module('nn.Linear', keep(saved, 'weight gradWeight', {}))
end
others['nn.LinearNB'], others['nn.LinearNoBias'] = unbiased, unbiased

others['nn.TemporalKMaxPooling'] = function(saved, parts)
   if not areCounts(saved.k) or type(saved.k_dynamic) ~= 'number' then return nil, DAMAGED end
   return parts.module('nn.TemporalDynamicKMaxPooling',
                       {minK = saved.k, factor = math.max(saved.k_dynamic, 0)})
end

others['nn.CrossMapNormalization'] = function(saved, parts)
   if not areCounts(saved.size) then return nil, DAMAGED end
   return acrossPlanes(parts, saved.size, saved.scale, saved.power, 1)
end

others['fbnn.Dropout'] = function(saved, parts)
   return parts.module('nn.Dropout', {p = saved.p, v2 = false, noise = parts.empty()})
end

others['fbnn.LeakyReLU'] = function(saved, parts)
   if not isFilled(saved.weight) then return nil, DAMAGED end
   return parts.module('nn.LeakyReLU', {negval = saved.weight:max(), inplace = false})
end

others['nn.ModelParallel'] = function(saved, parts)
   if not isList(saved.modules) then return nil, DAMAGED end
   return parts.sequence{parts.fork(saved.modules), parts.join(saved.dimension)}
end

others['nn.TransferGPU'] = function(_, parts) return parts.module('nn.Identity') end

-- clnn ---------------------------------------------------------------------------------------

-- It holds a spatial convolution, which sees each sequence as an image of one column.
others['nn.TemporalConvolution2'] = function(saved, parts)
   if not isFilled(parts.fieldsOf(saved.sconv).weight) then return nil, DAMAGED end
   return parts.sequence{
      parts.swaps{{2, 3}}, parts.module('nn.Unsqueeze', {pos = 4}), saved.sconv,
      parts.module('nn.Squeeze', {dim = 4}), parts.swaps{{2, 3}},
   }
end

return others
