-- Sums, extremes and running totals, of a whole tensor or along a dimension, which is kept.
local declare = require 'torch.declare'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local operands = require 'torch.maths.operands'
local reduce = require '_ops.reduce'
local dimension = require('torch.arguments').dimension
local view = require('_tensor').view
local prepareAlong, preparePair = operands.prepareAlong, operands.preparePair
local filled, ipairs = operands.filled, ipairs

local ALONG = '[result:out] x:tensor dim:integer'

local sum, divide = fold('x', 'x', 'sum'), map('x; count', 'x / count')

local function sumAlong(result, x, dim)
   dim = dimension(x, dim)
   x = prepareAlong(result, x, dim, 1)
   sum(result, reduce.grouped(x, dim))
   return x._layout.size[dim]
end

declare{name = 'sum', help = 'The sum of all the elements, or the sums along dim.',
        {'x:tensor', function(x) return sum(false, x) end}, {ALONG, sumAlong}}

declare{name = 'prod', help = 'The product of all the elements, or the products along dim.',
        {'x:tensor', function(x)
           return x._layout.count == 0 and 1 or reduce.whole(reduce.product, x)
        end},
        {ALONG, function(result, x, dim)
           dim = dimension(x, dim)
           reduce.product(dim, prepareAlong(result, x, dim, 1), result)
        end}}

declare{name = 'mean', types = 'floating',
        help = 'The mean of all the elements, or the means along dim.',
        {'x:tensor', function(x) return sum(false, filled(x)) / x._layout.count end},
        {ALONG, function(result, x, dim) divide(result, result, sumAlong(result, x, dim)) end}}

for _, entry in ipairs{{'max', 'largest', 'any'}, {'min', 'smallest', 'all'}} do
   local name, adjective, quantifier = entry[1], entry[2], entry[3]
   local extreme, seek = fold('x', 'x', name), reduce[name]
   declare{name = name,
           help = 'The ' .. adjective .. ' element, or those along dim with their first indices.',
           {'x:tensor', function(x) return extreme(false, filled(x)) end},
           {'[values:out] [indices:outLong] x:tensor dim:integer', function(values, indices, x, dim)
              dim = dimension(x, dim)
              seek(dim, preparePair(values, indices, x, dim, 1), values, indices)
           end}}
   declare{name = quantifier, types = 'Byte',
           help = 'Whether ' .. quantifier .. ' of the elements are non-zero.',
           {'x:tensor', function(x) return extreme(false, filled(x)) ~= 0 end}}
end

for _, entry in ipairs{{'cumsum', 'sums'}, {'cumprod', 'products'}} do
   local scan = reduce[entry[1]]
   declare{name = entry[1], help = 'The running ' .. entry[2] .. ' along dim.',
           {'[result:out] x:tensor [dim:integer=1]', function(result, x, dim)
              dim = dimension(x, dim)
              scan(dim, prepareAlong(result, x, dim, x._layout.size[dim]), result)
           end}}
end

local differences = fold('x, y', 'ne(x, y)', 'sum')

-- Large tensors that differ mostly do so from the start.
local GLANCE, GLANCE_FROM = 64, 2048

local function start(x)
   local layout = x._layout
   while layout.tail.count > GLANCE do layout = layout.tail end
   local slices = math.floor(GLANCE / layout.tail.count)
   return view(x, layouts.narrowed(layout, 1, math.min(layout.length, slices)))
end

local function startsAlike(x, y)
   return x._layout.count < GLANCE_FROM or differences(false, start(x), start(y)) == 0
end

declare{name = 'equal', help = 'Whether x and y have the same sizes and elements.',
        {'x:tensor y:tensor', function(x, y)
           return x._layout.shape == y._layout.shape and startsAlike(x, y)
              and differences(false, x, y) == 0
        end}}

require 'torch.maths.statistics'
