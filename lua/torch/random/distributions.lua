-- Random numbers, singly or in tensors.
local declare = require 'torch.declare'
local layouts = require '_tensor.layout'
local sampling = require '_ops.sampling'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local checkProbability = sampling.checkProbability

local GENERATOR = '[generator:generator] '

local function unchanged(a, b) return a, b end

-- The form that returns a number, and the form that fills a tensor. `check` vets the parameters,
-- and returns those of the distribution.
local function single(name, parameters, check)
   local one = sampling.one[name]
   return {GENERATOR .. parameters, function(generator, a, b)
      return one(generator._state, check(a, b))
   end}
end

local function filling(name, parameters, check)
   local fill = sampling[name]
   return {'x:tensor ' .. GENERATOR .. parameters, function(x, generator, a, b)
      fill(x, generator._state, check(a, b))
      return x
   end}
end

local function continuous(name, parameters, check, help)
   declare{name = name, types = 'floating', help = help, single(name, parameters, check),
           filling(name, parameters:gsub('number', 'real'), check)}
end

local function checkDeviation(mean, deviation)
   if deviation > 0 then return mean, deviation end
   fail('standard deviation must be strictly positive, got %.14g', deviation)
end

continuous('uniform', '[low:number=0] [high:number=1]', unchanged,
           'Uniform random numbers from low up to high.')
continuous('normal', '[mean:number=0] [deviation:number=1]', checkDeviation,
           'Normal random numbers.')
continuous('logNormal', '[mean:number=1] [deviation:number=2]', checkDeviation,
           'The exponentials of normal random numbers.')
continuous('cauchy', '[median:number=0] [scale:number=1]', unchanged, 'Cauchy random numbers.')
continuous('exponential', 'rate:number', unchanged,
           'Exponential random numbers, with mean 1 / rate.')

local function checkGeometric(p)
   if p > 0 and p < 1 then return p end
   fail('the probability must be > 0 and < 1, got %.14g', p)
end

declare{name = 'geometric', help = 'Random whole numbers: i has probability (1 - p) * p^(i - 1).',
        single('geometric', 'p:number', checkGeometric),
        filling('geometric', 'p:number', checkGeometric)}

local function trials(x, generator, p)
   if x._layout.count ~= p._layout.count then tensor.mismatch(x, p) end
   if x._layout.count > 0 then sampling.trials(x, generator._state, p) end
   return x
end

declare{name = 'bernoulli', help = 'Random ones, with probability p, and zeros.',
        single('bernoulli', '[p:number=0.5]', checkProbability),
        filling('bernoulli', '[p:number=0.5]', checkProbability),
        {'x:tensor ' .. GENERATOR .. 'p:Float', trials},
        {'x:tensor ' .. GENERATOR .. 'p:Double', trials}}

local function between(low, high)
   if high < low then
      fail('upper bound must be larger than lower bound, got %.14g to %.14g', low, high)
   end
   if high - low < 2 ^ 64 then return high - low + 1, low end
   fail('the bounds must fit in 64 bits, got %.14g to %.14g', low, high)
end

local function upTo(high)
   if high < 1 then fail('upper bound must be strictly positive, got %.14g', high) end
   return between(1, high)
end

local WHOLE_RANGE = {
   Byte = 2 ^ 8, Char = 2 ^ 7, Short = 2 ^ 15, Int = 2 ^ 31, Long = 2 ^ 32,
   Float = 2 ^ 24 + 1, Double = 2 ^ 32,
}

declare{name = 'random', help = 'Random whole numbers from low (1) to high, or of up to 32 bits.',
        single('integer', 'low:integer high:integer', between),
        single('integer', 'high:integer', upTo),
        single('integer', '', function() return 2 ^ 32, 0 end),
        filling('integer', 'low:integer high:integer', between),
        filling('integer', 'high:integer', upTo),
        {'x:tensor ' .. GENERATOR, function(x, generator)
           sampling.integer(x, generator._state, WHOLE_RANGE[x._kind.name], 0)
           return x
        end}}

local function standard(name, fill, help)
   declare{name = name, types = 'floating', method = 'result', help = help,
           {'[result:out] ' .. GENERATOR .. 'size:sizes', function(result, generator, layout)
              fill(tensor.prepare(result, layout), generator._state, 0, 1)
           end}}
end

standard('rand', sampling.uniform, 'A tensor of uniform random numbers from 0 up to 1.')
standard('randn', sampling.normal, 'A tensor of standard normal random numbers.')

declare{name = 'randperm', method = 'result',
        help = 'The numbers from 1 to count, in random order.',
        {'[result:out] ' .. GENERATOR .. 'count:integer', function(result, generator, count)
           if count < 1 then fail('the count must be strictly positive, got %.14g', count) end
           sampling.permutation(tensor.prepare(result, layouts.of(count)), generator._state)
        end}}
