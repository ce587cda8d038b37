-- Gives a layer that an earlier nn saved the fields with which today's class computes the same.
-- Files carry no date, so each repair goes by the fields alone, and changes nothing a second time.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local records = require 'torch.t7.records'
local tensor = require '_tensor'
local type = require('_host.userdata').type
local ipairs, kindOf = ipairs, tensor.kindOf

---Each may give a note for the user.
---@type table<string, fun(fields: table): string?>
local repairs = {}

-- Until January 2016 it was not a kind of Sum.
repairs['nn.Mean'] = function(fields)
   if fields.sizeAverage == nil then fields.sizeAverage = true end
end

-- Until April 2015 a size of -1 counted in it.
repairs['nn.View'] = function(fields)
   local count = fields.numElements
   if type(count) == 'number' and count < 0 then fields.numElements = -count end
end

-- It had no stride or padding from September 2012 to July 2014.
repairs['nn.SpatialConvolutionMM'] = function(fields)
   fields.dW, fields.dH = fields.dW or 1, fields.dH or 1
   fields.padW, fields.padH = fields.padW or 0, fields.padH or 0
end

-- `eps` was added to the input until September 2015. The nearest sign of that age is the lack of
-- `_type`, which came six months later.
repairs['nn.Sqrt'] = function(fields)
   if not fields._type and type(fields.eps) == 'number' and fields.eps ~= 0 then
      fields.addsEps = true
   end
end

local function swapPlanes(t)
   if not (kindOf(t) and t._layout.dim == 5 and t._layout.contiguous) then return t end
   return copy.clone(tensor.transposed(t))
end

-- Until February 2016 the output planes came first. Swapping them at the first forward pass would
-- cut the weight off from an earlier `getParameters`.
repairs['nn.VolumetricFullConvolution'] = function(fields)
   if fields.adjW or not fields.pW then return end
   fields.weight, fields.gradWeight = swapPlanes(fields.weight), swapPlanes(fields.gradWeight)
   for _, axis in ipairs{'T', 'H', 'W'} do
      fields['pad' .. axis], fields['adj' .. axis] = fields['p' .. axis], 0
   end
end

local function lastSizes(t)
   local layout = kindOf(t) and t._layout
   if not layout or layout.dim < 3 then return nil end
   return layout.size[layout.dim - 1], layout.size[layout.dim]
end

local function yields(fields, axis, dilation, from, to)
   local kernel, stride, pad = fields['k' .. axis], fields['d' .. axis], fields['pad' .. axis]
   for _, value in ipairs{kernel or false, stride or false, pad or false, dilation or false} do
      if type(value) ~= 'number' then return false end
   end
   return math.floor((from + 2 * pad - dilation * (kernel - 1) - 1) / stride) + 1 == to
end

-- Until August 2016 each dilation had the other's name. Only the sizes of the last pass show it.
repairs['nn.SpatialDilatedConvolution'] = function(fields)
   local inH, inW = lastSizes(fields.gradInput)
   local outH, outW = lastSizes(fields.output)
   if inH and outH and yields(fields, 'H', fields.dilationW, inH, outH)
      and yields(fields, 'W', fields.dilationH, inW, outW)
      and not (yields(fields, 'H', fields.dilationH, inH, outH)
               and yields(fields, 'W', fields.dilationW, inW, outW)) then
      fields.dilationH, fields.dilationW = fields.dilationW, fields.dilationH
   end
end

local function thirdOf(sizes)
   return kinds.Long.Storage == getmetatable(sizes) and sizes:size() >= 3 and sizes[3] or nil
end

-- Until October 2016 a factor only put pixels between the given ones. The third size of the last
-- pass shows it, which is a height or a width.
repairs['nn.SpatialUpSamplingBilinear'] = function(fields)
   local from, to = thirdOf(fields.inputSize), thirdOf(fields.outputSize)
   local factor = fields.scale_factor
   if from and type(factor) == 'number' and from > 1 and factor > 1
      and to == (from - 1) * factor + 1 then
      fields.onlyBetween = true
   end
end

-- Until August 2015 the mean was over the samples, not over their weights.
repairs['nn.ClassNLLCriterion'] = function(fields)
   if fields.weights and not fields.total_weight_tensor then fields.averagesSamples = true end
end

-- It did not average until January 2016.
repairs['nn.MarginRankingCriterion'] = function(fields)
   fields.sizeAverage = fields.sizeAverage or false
end

-- It summed over a batch until February 2016, which nn then mended as a fault. The field `margin`
-- came a week later.
repairs['nn.MultiMarginCriterion'] = function(fields)
   if fields.margin then return end
   fields.margin = 1
   return 'an old MultiMarginCriterion follows the last nn, so its loss has another scale'
end

-- Until February 2017 its settings were those of a BCECriterion inside it.
repairs['nn.MultiLabelSoftMarginCriterion'] = function(fields)
   local inner = fields.nll
   if type(inner) ~= 'table' or fields.sigmoid then return end
   if records.sortOf(inner) == 'object' then inner = inner.fields end
   fields.weights, fields.sizeAverage = inner.weights, inner.sizeAverage ~= false
   fields.sigmoid, fields.lsm, fields.nll = fields.lsm, nil, nil
end

return repairs
