-- The Winograd back end of convolution: F(4x4, 3x3) and F(2x2, 5x5), which share their 6 x 6 tiles
-- and take 4 and 2.8 times fewer multiplications than the direct method.
local backend = require '_backend.settings'
local geometry = require '_tensor.geometry'
local mkl = require '_backend.mkl'
local problem = require '_ops.nn.winograd.problem'
local switch = require '_host.switch'
local target = require '_backend.simd.target'
local Float = require('_tensor.kinds').Float
local fail = require('_host.errors').fail
local ceil, require, ipairs, type = math.ceil, require, ipairs, type

---A pass that meets NaN or infinity declines. The next back end taints only the windows that hold
---one.
---@type ConvolutionMethod
local winograd = {name = 'winograd', mayDecline = true}

-- Less than this is not worth the larger rounding error.
local LEAST_GAIN, LEAST_MULTIPLICATIONS = 1.35, 2 ^ 22

local enabled = switch('MKLTORCH_WINOGRAD', true)

---Turns Winograd convolution on or off; with no argument, only asks.
---@param on? boolean
---@return boolean wasOn
function winograd.switch(on)
   if on ~= nil and type(on) ~= 'boolean' then
      fail('winograd: expected true, false or nothing, got a %s', type(on))
   end
   local wasOn = enabled
   if on ~= nil then enabled = on end
   return wasOn
end

-- The rate at which our kernels multiply, as a share of the direct method's; 0 if they cannot run.
local function findRate()
   if not (target.hasMultiplyAdd and mkl.available()) then return 0 end
   return target.shareOfPeak * 32 / target.vectorBytes
end

local rate

---Whether this machine and back end can run the kernels.
---@return boolean
function winograd.available()
   rate = rate or findRate()
   return rate > 0
end

local problems = geometry.memoised(function(g)
   local byPass = {}
   for _, pass in ipairs{'forward', 'backwardData', 'backwardWeights'} do
      byPass[pass] = problem.new(pass, g)
   end
   return byPass
end)

function winograd.suits(pass, g, kind)
   local p = enabled and kind == Float and problems(g)[pass]
   if not (p and p.multiplications >= LEAST_MULTIPLICATIONS and winograd.available()) then
      return false
   end
   local jobsEach = p.target.count / problem.CELL / backend.threads()
   return p.gain * rate * jobsEach / ceil(jobsEach) >= LEAST_GAIN
end

local function passes() return require '_ops.nn.winograd.passes' end

function winograd.forward(g, output, input, weight, bias)
   return passes().convolve(problems(g).forward, output, input, weight, bias)
end

function winograd.backwardData(g, gradInput, gradOutput, weight)
   return passes().convolve(problems(g).backwardData, gradInput, gradOutput, weight)
end

function winograd.backwardWeights(g, gradWeight, input, gradOutput, scale)
   return passes().correlate(problems(g).backwardWeights, gradWeight, input, gradOutput, scale)
end

return winograd
