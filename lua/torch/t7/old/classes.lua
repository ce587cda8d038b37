-- Today's equal of each class that nn once had. They are not defined as classes, because programs
-- of the time define some of these names themselves.
local copy = require '_kernel.copy'
local layouts = require '_kernel.layout'
local repairs = require 'torch.t7.old.fields'
local tensor = require '_kernel.tensor'
local floor, ipairs, type = math.floor, ipairs, type

---Each gives a module, or nil and the reason why not.
---@type table<string, fun(fields: table, parts: Parts): table?, string?>
local equals = {}

local MISSHAPEN = 'has a weight that does not fit its kernel and planes'

local function hasWeight(fields)
   local count = 1
   for _, name in ipairs{'nInputPlane', 'nOutputPlane', 'kH', 'kW'} do
      count = count * (type(fields[name]) == 'number' and fields[name] or 0)
   end
   local layout = tensor.kindOf(fields.weight) and fields.weight._layout
   return count > 0 and layout and layout.contiguous and layout.count == count
end

-- Applies `change` to the weight, and to its gradient if that was kept.
local function rearrange(fields, change)
   local gradient, count = fields.gradWeight, fields.weight._layout.count
   fields.weight = change(fields.weight)
   if tensor.kindOf(gradient) and gradient._layout.count == count then
      fields.gradWeight = change(copy.contiguous(gradient))
   end
end

equals['nn.ElementTable'] = function(fields, parts)
   local module = parts.module('nn.SelectTable', fields)
   parts.fieldsOf(module).gradInput = {}
   return module
end

equals['nn.L2Normalize'] = function(_, parts)
   return parts.module('nn.Normalize', {p = 2, eps = 0})
end

equals['nn.SpatialCrossLRN'] = function(fields, parts)
   return parts.module('nn.SpatialCrossMapLRN', fields)
end

equals['nn.SpatialDeconvolution'] = function(fields, parts)
   if not hasWeight(fields) then return nil, MISSHAPEN end
   local shape = layouts.new{fields.nInputPlane, fields.nOutputPlane, fields.kH, fields.kW}
   rearrange(fields, function(t) return tensor.view(t, shape) end)
   fields.adjW, fields.adjH = 0, 0
   return parts.module('nn.SpatialFullConvolution', fields)
end

equals['nn.VolumetricDeconvolution'] = function(fields, parts)
   repairs['nn.VolumetricFullConvolution'](fields)
   return parts.module('nn.VolumetricFullConvolution', fields)
end

-- The layers from cuda-convnet take planes x height x width x batch.
local function batchLast(parts, ...)
   local modules = {parts.swaps{{3, 4}, {2, 3}, {1, 2}}, ...}
   modules[#modules + 1] = parts.swaps{{1, 2}, {2, 3}, {3, 4}}
   return parts.sequence(modules)
end

equals['nn.SpatialMaxPoolingCUDA'] = function(fields, parts)
   fields.padW, fields.padH, fields.ceil_mode, fields.indices = 0, 0, false, nil
   return batchLast(parts, parts.module('nn.SpatialMaxPooling', fields))
end

equals['nn.SpatialConvolutionCUDA'] = function(fields, parts)
   if not hasWeight(fields) then return nil, MISSHAPEN end
   local outputs, inputs = fields.nOutputPlane, fields.nInputPlane
   local byOutput = layouts.transposed(layouts.of(inputs * fields.kH * fields.kW, outputs), 1, 2)
   local shape = layouts.new{outputs, inputs, fields.kH, fields.kW}
   rearrange(fields, function(t)
      return tensor.view(copy.clone(tensor.view(t, byOutput)), shape)
   end)
   -- `padding` counts both sides, and an odd one puts more after the plane than before it.
   local padding = type(fields.padding) == 'number' and fields.padding or 0
   fields.padW, fields.padH = floor(padding / 2), floor(padding / 2)
   fields.padding, fields.partialSum, fields.gradWeightPartial, fields.biasrepc = nil, nil, nil, nil
   local convolution = parts.module('nn.SpatialConvolution', fields)
   if padding % 2 == 0 then return batchLast(parts, convolution) end
   return batchLast(parts, parts.padding(2, 1, 3), parts.padding(3, 1, 3), convolution)
end

return equals
