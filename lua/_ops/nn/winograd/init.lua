-- The Winograd back end of convolution: such as F(4x4, 3x3), which takes a quarter of the direct
-- method's multiplications.
local cuts = require '_ops.nn.cuts'
local geometry = require '_tensor.geometry'
local problem = require '_ops.nn.winograd.problem'
local simd = require '_backend.simd'
local switch = require '_host.switch'
local target = require '_backend.simd.target'
local fail = require('_host.errors').fail
local require, type = require, type

---A pass that meets NaN or infinity declines. The next back end taints only the windows that hold
---one.
---@type ConvolutionMethod
local winograd = {name = 'winograd', mayDecline = true}

-- Less than this is not worth the larger rounding error.
local LEAST_GAIN, LEAST_MULTIPLICATIONS = 1.25, 2 ^ 22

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

---Whether this machine and back end can run the kernels.
---@return boolean
function winograd.available()
   return simd.available() and target.hasMultiplyAdd
end

local problems = geometry.memoised(function()
   return {forward = {}, backwardData = {}, backwardWeights = {}}
end)

local function problemOf(pass, g, kind)
   local byKind = problems(g)[pass]
   if byKind[kind] == nil then byKind[kind] = problem.new(pass, g, kind) or false end
   return byKind[kind]
end

---The expected speed, as a multiple of the direct method's; 0 if the method does not apply.
---@param pass Pass
---@param g Geometry
---@param kind Kind
---@return number
function winograd.gain(pass, g, kind)
   local p = enabled and cuts.multiplications(g) >= LEAST_MULTIPLICATIONS
      and winograd.available() and problemOf(pass, g, kind)
   return p and p.gain or 0
end

function winograd.suits(pass, g, kind) return winograd.gain(pass, g, kind) >= LEAST_GAIN end

local function passes() return require '_ops.nn.winograd.passes' end

function winograd.forward(g, output, input, weight, bias)
   return passes().convolve(problemOf('forward', g, input._kind), output, input, weight, bias)
end

function winograd.backwardData(g, gradInput, gradOutput, weight)
   return passes().convolve(problemOf('backwardData', g, weight._kind), gradInput, gradOutput,
                            weight)
end

function winograd.backwardWeights(g, gradWeight, input, gradOutput, scale)
   local p = problemOf('backwardWeights', g, input._kind)
   return passes().correlate(p, gradWeight, input, gradOutput, scale)
end

return winograd
