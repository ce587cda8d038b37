-- DeepMind's randomkit: numpy's distributions, drawn from Torch's generator.
local torch = require 'torch'
local trees = require '_standins._trees'
local unsupported = require '_standins._unsupported'
local vectorised = require '_standins._vectorised'
local bridge = require('_host.python').module 'bridges.draws'
local getState, setState, manualSeed = torch.getRNGState, torch.setRNGState, torch.manualSeed

-- By their number of parameters.
local DISTRIBUTIONS = {
   [0] = 'bytes double gauss long random standard_cauchy standard_exponential ulong',
   [[chisquare exponential geometric interval logseries pareto poisson power rayleigh standard_gamma
     standard_t weibull zipf]],
   [[beta binomial f gamma gumbel laplace logistic lognormal negative_binomial noncentral_chisquare
     normal randint uniform vonmises wald]],
   'hypergeometric noncentral_f triangular',
}

local randomkit = {}
-- Normal numbers come in pairs, and this is the second of the last.
local spare
local state = getState()
local sharedState = trees.export(state)

local function finish(result, unused, ...)
   spare = unused
   setState(state)
   return vectorised.deliver(result, ...)
end

for arity = 0, 3 do
   for name in DISTRIBUTIONS[arity]:gmatch('%S+') do
      randomkit[name] = function(...)
         local parameters, count, result = vectorised.read('randomkit.' .. name, arity, ...)
         if count and not result and name == 'randint' then result = torch.IntTensor(count) end
         getState(torch._gen, state)
         return finish(result, bridge.draw(name, sharedState, spare, count, unpack(parameters)))
      end
   end
end
randomkit.random_sample, randomkit.standard_normal = randomkit.double, randomkit.gauss

-- The spare number is part of the default generator's state from now on.

function torch.manualSeed(...)
   if select('#', ...) == 1 then spare = nil end
   return manualSeed(...)
end

function torch.getRNGState(...)
   if ... then return getState(...) end
   return {torch = getState(), randomkit = spare and ('%a'):format(spare) or ''}
end

function torch.setRNGState(saved, ...)
   if type(saved) ~= 'table' then return setState(saved, ...) end
   setState(saved.torch)
   spare = tonumber(saved.randomkit)
end

_G.randomkit = unsupported.add(randomkit, 'randomkit.', [[binomial_btpe binomial_inversion
   geometric_inversion geometric_search hypergeometric_hrua hypergeometric_hyp poisson_mult
   poisson_ptrs]])

return randomkit
