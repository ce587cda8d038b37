-- The nn equal of each cudnn layer. `adapt` turns the fields of any cudnn version into those that
-- the nn class needs, and changes nothing when applied again.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local tensor = require '_tensor'
local ipairs, pairs, floor, max = ipairs, pairs, math.floor, math.max

---@class Equal
---@field class string
---@field adapt fun(fields: table, parts: Parts)
---@field trait? string a field that, when true, makes the nn class compute as cudnn does
---@field axes? string the letters that end its kernel, stride and padding fields

---@type table<string, Equal> by name without 'cudnn.'
local equals = {}

local CUDNN_ONLY = [[iSize oSize mode algorithm fmode bdmode bwmode fastest_mode workspace_limit
   input_offset output_offset weight_offset bias_offset input_slice output_slice extraBuffer
   extraBufferSizeInBytes convDescData pad stride autotunerHash _input _output _gradOutput buffer]]

local function define(name, adapt, class, axes)
   equals[name] = {class = class or 'nn.' .. name, axes = axes, adapt = function(fields, parts)
      if adapt then adapt(fields, parts) end
      for field in CUDNN_ONLY:gmatch('%S+') do fields[field] = nil end
   end}
end

local function default(fields, prefix, axes, value)
   for axis in axes:gmatch('.') do fields[prefix .. axis] = fields[prefix .. axis] or value end
end

-- Convolution and pooling --------------------------------------------------------------------

local function defineWindowed(name, axes, defaults, adapt)
   define(name, function(fields)
      default(fields, 'pad', axes, 0)
      for prefix, value in pairs(defaults) do default(fields, prefix, axes, value) end
      if adapt then adapt(fields, axes) end
   end, nil, axes)
end

-- cudnn truncates a padding such as (4 - 1) / 2, but only after it has sized the output.
local function wholePadding(fields, axes)
   for axis in axes:gmatch('.') do
      local pad, extra = tonumber(fields['pad' .. axis]), tonumber(fields['adj' .. axis])
      if pad and extra and pad > floor(pad) then
         fields['pad' .. axis] = floor(pad)
         fields['adj' .. axis] = max(floor(extra - 2 * (pad % 1)), 0)
      end
   end
end

local function rounding(fields) fields.ceil_mode = fields.ceil_mode or false end

local function averaging(fields)
   rounding(fields)
   fields.divide = true
   fields.count_include_pad = fields.count_include_pad ~= false
      and fields.mode ~= 'CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING'
end

for rank, axes in pairs{Spatial = 'WH', Volumetric = 'TWH'} do
   defineWindowed(rank .. 'Convolution', axes, {})
   defineWindowed(rank .. 'DilatedConvolution', axes, {dilation = 1})
   defineWindowed(rank .. 'FullConvolution', axes, {adj = 0}, wholePadding)
   defineWindowed(rank .. 'MaxPooling', axes, {}, rounding)
   defineWindowed(rank .. 'AveragePooling', axes, {}, averaging)
   equals[rank .. 'MaxPooling'].trait = 'keepsLastWindow'
   equals[rank .. 'AveragePooling'].trait = 'keepsLastWindow'
end

-- cudnn treats a sequence as an image whose height is time.
define('TemporalConvolution', function(fields)
   if not fields.kH then return end
   fields.kW, fields.dW, fields.padW = fields.kH, fields.dH, fields.padH
   fields.kH, fields.dH, fields.padH = nil, nil, nil
   fields.nInputPlane, fields.nOutputPlane = nil, nil
end, nil, 'W')

-- Activations --------------------------------------------------------------------------------

-- One that ran in place has its neighbours' tensors as its results.
local function detach(fields, parts)
   fields.output, fields.gradInput = parts.empty(), fields.gradInput and parts.empty()
   fields.inplace = fields.inplace or false
end

define('Tanh', detach)
define('Sigmoid', detach)

local function rectify(fields, parts)
   detach(fields, parts)
   fields.threshold, fields.val = 0, 0
end

define('ReLU', rectify)
define('ReLUInPlace', rectify, 'nn.ReLU')

define('ClippedReLU', function(fields, parts)
   detach(fields, parts)
   fields.min_val, fields.max_val = 0, fields.ceiling
end, 'nn.HardTanh')

for _, name in ipairs{'SoftMax', 'LogSoftMax'} do
   define(name)
   equals[name].trait = 'overImages'
   define('Spatial' .. name)
   define('Volumetric' .. name, function(fields, parts)
      local function swap()
         return parts.module('nn.Transpose', {permutations = {{1, 4}}, numInputDims = 4})
      end
      fields.modules = {swap(), parts.overRows(parts.module('nn.' .. name)), swap()}
      fields.ssm = nil
   end, 'nn.Sequential')
end

-- Normalisation ------------------------------------------------------------------------------

define('SpatialCrossMapLRN')

for _, rank in ipairs{'', 'Spatial', 'Volumetric'} do
   define(rank .. 'BatchNormalization', function(fields)
      -- Version 1 kept 1 / sqrt(variance + eps).
      local inverse = fields.running_std
      if tensor.kindOf(inverse) and not fields.running_var then
         local kind = inverse._kind.floating and inverse._kind or kinds.Float
         fields.running_var = copy.clone(inverse, kind):pow(-2):add(-fields.eps)
         fields.running_std = nil
      end
      fields.affine = fields.weight ~= nil
   end)
end

-- Criteria -----------------------------------------------------------------------------------

local function crossEntropy(fields, parts)
   local inner = parts.fieldsOf(fields.nll)
   if fields.sizeAverage == nil then fields.sizeAverage = inner.sizeAverage ~= false end
   fields.nll = parts.likelihood(inner.weights, fields.sizeAverage)
   fields.criterion, fields.slsm = fields.nll, nil
   fields.inputModule = parts.module('nn.SpatialLogSoftMax')
end

define('SpatialCrossEntropyCriterion', crossEntropy, 'nn.ModuleCriterion')

-- The frames of a volume become more samples of the batch.
define('VolumetricCrossEntropyCriterion', function(fields, parts)
   if fields.scec then
      local spatial = parts.fieldsOf(fields.scec)
      fields.nll, fields.scec = spatial.nll, nil
   end
   crossEntropy(fields, parts)
   local function split(dim) return parts.module('nn.SplitTable', {dimension = dim}) end
   fields.inputModule = parts.sequence{split(3), parts.join(1), fields.inputModule}
   fields.targetModule = parts.sequence{parts.module('nn.Copy'), split(2), parts.join(1)}
end, 'nn.ModuleCriterion')

return equals
