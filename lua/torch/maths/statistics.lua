-- Variances, norms and histograms, which only floating types have.
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local fold = require '_ops.fold'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local operands = require 'torch.maths.operands'
local reduce = require '_ops.reduce'
local tensor = require '_tensor'
local dimension = require('torch.arguments').dimension
local fail = require('_host.errors').fail
local prepareAlong, filled, flat = operands.prepareAlong, operands.filled, reduce.flat
local huge, sqrt = math.huge, math.sqrt

local function declareSpread(name, noun, root)
   local function overall(x, biased)
      return reduce.whole(reduce.variance, filled(x), x._layout.count - (biased and 0 or 1), root)
   end
   local function along(result, x, dim, biased)
      dim = dimension(x, dim)
      x = prepareAlong(result, x, dim, 1)
      reduce.variance(dim, x, result, x._layout.size[dim] - (biased and 0 or 1), root)
   end
   declare{name = name, types = 'floating',
           help = 'The ' .. noun .. ', overall or along dim; over n if biased, or else n - 1.',
           {'x:tensor [biased:boolean=false]', overall},
           {'[result:out] x:tensor dim:integer [biased:boolean=false]', along}}
end

declareSpread('var', 'variance', false)
declareSpread('std', 'standard deviation', true)

-- The folds that give the p-norm of a term, but for the final root.
local function normFolds(parameters, term)
   local function folding(text, reducer)
      return fold(parameters .. '; p', text:gsub('@', term), reducer)
   end
   local special = {
      [0] = folding('ne(@, 0)', 'sum'), folding('abs(@)', 'sum'), folding('@ * @', 'sum'),
      [huge] = folding('abs(@)', 'max'), [-huge] = folding('abs(@)', 'min'),
   }
   local general = folding('pow(abs(@), p)', 'sum')
   return function(p) return special[p] or general end
end

local normFold, distanceFold = normFolds('x', 'x'), normFolds('x, y', '(x - y)')

local function needsRoot(p)
   return p ~= 0 and p ~= 1 and p ~= huge and p ~= -huge
end

local function rooted(total, p, x)
   if x._layout.count == 0 then return 0 end
   local cast = x._kind.cast
   return needsRoot(p) and cast(total ^ cast(1 / p)) or total
end

local squareRoot, power = map('x', 'sqrt(x)'), map('x; exponent', 'pow(x, exponent)')

local function normsOfGroups(result, x, p)
   normFold(p)(result, x, p)
   if p == 2 then
      squareRoot(result, result)
   elseif needsRoot(p) then
      power(result, result, 1 / p)
   end
end

declare{name = 'norm', types = 'floating',
        help = 'The p-norm of all the elements, or those along dim.',
        {'x:tensor [p:real=2]', function(x, p)
           if p == 2 then return sqrt(reduce.sumOfSquares(x)) end
           return rooted(normFold(p)(false, x, p), p, x)
        end},
        {'[result:out] x:tensor p:real dim:integer', function(result, x, p, dim)
           dim = dimension(x, dim)
           normsOfGroups(result, reduce.grouped(prepareAlong(result, x, dim, 1), dim), p)
        end}}

declare{name = 'dist', types = 'floating', help = 'The p-norm of x - y.',
        {'x:tensor y:tensor [p:real=2]', function(x, y, p)
           return rooted(distanceFold(p)(false, x, y, p), p, x)
        end}}

local shrinkage = map('norm; limit', 'where(gt(norm, limit), limit / (norm + 1e-7), 1)')
local multiply = map('x, y', 'x * y')

declare{name = 'renorm', types = 'floating', method = 'inplace',
        help = 'x with each slice of dim scaled down, if need be, to a p-norm of maxnorm.',
        {'[result:out] x:tensor p:real dim:integer maxnorm:real', function(result, x, p, dim, limit)
           local layout = x._layout
           dim = dimension(x, dim)
           if p <= 0 or p ~= p then fail('p must be positive, got %.14g', p) end
           if layout.dim < 2 then fail('need at least 2 dimensions, got %d', layout.dim) end
           local factors = tensor.blank(x._kind, layouts.of(layout.size[dim]))
           normsOfGroups(factors, tensor.view(x, layouts.transposed(layout, 1, dim)), p)
           shrinkage(factors, factors, limit)
           if result ~= x then x = operands.apart(x, result) end
           multiply(tensor.prepare(result, layout), x, tensor.repeated(factors, layout, dim))
        end}}

local least, greatest = fold('x', 'x', 'min'), fold('x', 'x', 'max')

local function histogramRange(x, low, high)
   local cast = x._kind.cast
   if low == high then low, high = least(false, filled(x)), greatest(false, x) end
   if low == high then low, high = cast(low - 1), cast(high + 1) end
   if low == high or cast(high - low) == huge then
      fail('cannot divide the range from %.14g to %.14g into bins', low, high)
   end
   return low, high
end

-- Counts in double, because a float stops counting at 2^24.
local function histogram(result, x, rows, bins, low, high)
   if bins < 1 then fail('the number of bins must be at least 1, got %.14g', bins) end
   low, high = histogramRange(x, low, high)
   local counts = tensor.new(kinds.Double, rows and layouts.of(rows, bins) or layouts.of(bins))
   if x._layout.count > 0 then reduce.histogram(x._layout.dim, x, counts, low, high) end
   copy.into(tensor.prepare(result, counts._layout), counts)
end

local BINS = ' [bins:integer=100] [min:real=0] [max:real=0]'

declare{name = 'histc', types = 'floating',
        help = 'The counts in equal bins from min to max, by default the range of x.',
        {'[result:out] x:tensor' .. BINS, function(result, x, bins, low, high)
           histogram(result, x._layout.count > 0 and flat(x) or x, nil, bins, low, high)
        end}}

declare{name = 'bhistc', types = 'floating', help = 'histc of each row, over one range.',
        {'[result:out] x:tensor2' .. BINS, function(result, x, bins, low, high)
           histogram(result, x, x._layout.length, bins, low, high)
        end}}
