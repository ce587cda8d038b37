-- Sorting and order statistics. Each gives values and their indices along a dimension, the last
-- by default.
local declare = require 'torch.declare'
local operands = require 'torch.maths.operands'
local rank = require '_ops.rank'
local dimension = require('torch.arguments').dimension
local fail = require('_host.errors').fail
local preparePair, filled, ceil = operands.preparePair, operands.filled, math.ceil

local PAIR = '[values:out] [indices:outLong] x:tensor '

local function chosen(x, dim)
   dim = dimension(filled(x), dim or x._layout.dim)
   return dim, x._layout.size[dim]
end

local function checkRank(k, dim, size)
   if k < 1 or k > size then
      fail('k = %.14g is out of range: dimension %d has size %.14g', k, dim, size)
   end
end

declare{name = 'sort', help = 'x sorted along dim, and where each element came from.',
        {PAIR .. '[dim:integer] [descending:boolean=false]',
         function(values, indices, x, axis, descending)
            local dim, size = chosen(x, axis)
            rank.sort(dim, preparePair(values, indices, x, dim, size), values, indices, descending)
         end}}

declare{name = 'topk', help = 'The k smallest or largest elements along dim, and their indices.',
        {PAIR .. '[k:integer=1] [dim:integer] [largest:boolean=false] [sorted:boolean=false]',
         function(values, indices, x, k, axis, largest, sorted)
            local dim, size = chosen(x, axis)
            checkRank(k, dim, size)
            x = preparePair(values, indices, x, dim, k)
            rank.topk(dim, x, values, indices, largest, sorted)
         end}}

local function kthvalue(values, indices, x, k, axis)
   local dim, size = chosen(x, axis)
   checkRank(k, dim, size)
   rank.kthvalue(dim, preparePair(values, indices, x, dim, 1), values, indices, k)
end

declare{name = 'kthvalue', help = 'The k-th smallest element along dim, and its index.',
        {PAIR .. 'k:integer [dim:integer]', kthvalue}}

declare{name = 'median', help = 'The middle element along dim, or the lower of two, and its index.',
        {PAIR .. '[dim:integer]', function(values, indices, x, axis)
           local dim, size = chosen(x, axis)
           kthvalue(values, indices, x, ceil(size / 2), dim)
        end}}

declare{name = 'mode', help = 'The commonest element along dim, or the least such, and an index.',
        {PAIR .. '[dim:integer]', function(values, indices, x, axis)
           local dim = chosen(x, axis)
           rank.mode(dim, preparePair(values, indices, x, dim, 1), values, indices)
        end}}
