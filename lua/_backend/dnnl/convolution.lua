-- Float convolution on oneDNN. Beyond the usual arguments, its passes take the blocks of the two
-- batches (see `formats.lua`).
local dnnl = require '_backend.dnnl.library'
local formats = require '_backend.dnnl.formats'
local frozen = require '_tensor.frozen'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local primitive = require '_backend.dnnl.primitive'
local scratch = require '_tensor.scratch'
local sliding = require '_backend.dnnl.sliding'
local tensor = require '_tensor'
local Float, slice, keep, describe = kinds.Float, sliding.slice, tensor.keep, primitive.describe
local ipairs, pairs, unpack, max = ipairs, pairs, unpack, math.max

local convolution = {}

local TRAINING, DIRECT, SLICE_ELEMENTS = 64, 1, 2 ^ 19
local LEAST_WORK, LEAST_WINDOWS, LEAST_AREA = 2 ^ 21, 128, 16
-- Three planes, as in a photograph, have kernels of their own.
local COLOURS, FEWEST_PLANES, WIDEST = 3, 6, 192

local spareBuffer = scratch()

local ROLES = {
   forward = {'input', 'weight', 'output'}, biased = {'input', 'weight', 'bias', 'output'},
   backwardData = {'gradOutput', 'weight', 'gradInput'},
   backwardWeights = {'input', 'gradOutput', 'gradWeight'},
}

local function weightSizes(g)
   local groups = g.groups
   if groups == 1 then return {g.outputPlanes, g.inputPlanes, unpack(g.kernel)} end
   return {groups, g.outputPlanes / groups, g.inputPlanes / groups, unpack(g.kernel)}
end

local function descriptionOf(pass, g, samples)
   local inputSizes, outputSizes = sliding.sizes(g, samples)
   local x, y = formats.any(inputSizes), formats.any(outputSizes)
   local weight = formats.any(weightSizes(g))
   local bias = pass == 'biased' and formats.blocked({g.outputPlanes}, 1) or nil
   local w, engine, attributes = sliding.window(g), dnnl.engine, dnnl.attributes
   local ahead = describe('convolution_forward', engine, TRAINING, DIRECT, x, weight, bias, y,
                          w.stride, w.gaps, w.before, w.after, attributes)
   if ahead and pass == 'backwardData' then
      return describe('convolution_backward_data', engine, DIRECT, x, weight, y,
                      w.stride, w.gaps, w.before, w.after, ahead, attributes)
   elseif ahead and pass == 'backwardWeights' then
      return describe('convolution_backward_weights', engine, DIRECT, x, weight, nil, y,
                      w.stride, w.gaps, w.before, w.after, ahead, attributes)
   end
   return ahead
end

local function weightCount(g)
   return g.outputPlanes * g.inputPlanes / g.groups * g.taps
end

-- A slice should stay in the cache, yet repay the reading of the weights.
local function plan(pass, g)
   return sliding.runs(g, max(SLICE_ELEMENTS, 4 * weightCount(g)), function(samples)
      return primitive.new(descriptionOf(pass, g, samples), ROLES[pass])
   end)
end

local keysOf = geometry.memoised(function(g)
   local keys = {}
   for pass in pairs(ROLES) do keys[pass] = pass .. ' ' .. g.key end
   return keys
end)

local function runsOf(pass, g)
   return primitive.cached(keysOf(g)[pass], plan, pass, g)
end

---Whether oneDNN has generated code for a pass, however it compares with the other back ends.
---@param pass Pass
---@param g Geometry
---@return boolean
function convolution.supports(pass, g)
   return sliding.touchesPlane(g) and dnnl.available() and runsOf(pass, g) ~= false
      and (pass ~= 'forward' or runsOf('biased', g) ~= false)
end

-- Where it was measured to beat matrix products. Converting the weights must be repaid, planes
-- are padded to whole registers, and products are at their best on a wide layer's weight gradient.
local function wins(pass, g)
   local windows = g.batch * g.outputArea
   if windows * weightCount(g) < LEAST_WORK or windows < LEAST_WINDOWS
      or g.outputArea < LEAST_AREA then
      return false
   end
   if pass == 'forward' or g.groups > 1 then return true end
   if pass == 'backwardData' then return g.inputPlanes >= FEWEST_PLANES end
   return (g.inputPlanes == COLOURS or g.inputPlanes >= FEWEST_PLANES)
      and g.outputPlanes <= WIDEST and g.taps > 1
end

function convolution.suits(pass, g, kind)
   return kind == Float and wins(pass, g) and convolution.supports(pass, g)
end

---The block in which a pass gives its result without a conversion.
---@param pass 'forward'|'backwardData'
---@param g Geometry
---@return integer
function convolution.resultBlock(pass, g)
   local ports = runsOf(pass, g)[1].primitive.ports
   return (ports.output or ports.gradInput).block or 1
end

-- A frozen weight keeps one converted copy for each direction, in the latest format asked for.
local function feedWeight(p, weight, direction)
   local shelf, port = frozen.shelf(weight), p.ports.weight
   if not shelf or port.block then return p:feed('weight', weight, 1) end
   local key = 'oneDNN ' .. direction
   local kept = shelf[key]
   if kept and formats.equal(kept.owner.ports.weight.format, port.format) then
      p:bind('weight', kept.copy)
   else
      shelf[key] = {owner = p, copy = p:feed('weight', weight, 1, tensor.blank(Float, port.layout))}
   end
   return shelf[key].copy
end

local function apply(runs, g, weight, bias, to, result, resultBlock, from, source, sourceBlock)
   for _, run in ipairs(runs) do
      local p = run.primitive
      local weights = feedWeight(p, weight, to)
      if bias then p:bind('bias', bias) end
      sliding.apply(run, g, to, result, resultBlock, from, source, sourceBlock)
      keep(weights, bias)
   end
end

function convolution.forward(g, output, input, weight, bias, outputBlock, inputBlock)
   apply(runsOf(bias and 'biased' or 'forward', g), g, weight, bias,
         'output', output, outputBlock, 'input', input, inputBlock)
end

function convolution.backwardData(g, gradInput, gradOutput, weight, inputBlock, outputBlock)
   apply(runsOf('backwardData', g), g, weight, nil,
         'gradInput', gradInput, inputBlock, 'gradOutput', gradOutput, outputBlock)
end

-- `addScaled(result, x, y, scale)` adds up the slices' gradients.
function convolution.backwardWeights(g, gradWeight, input, gradOutput, scale, inputBlock,
                                     outputBlock, addScaled)
   for _, run in ipairs(runsOf('backwardWeights', g)) do
      local p = run.primitive
      local total = p:room('gradWeight')
      local spare = spareBuffer(Float, total._layout)
      for sample = run.first, run.last, run.samples do
         local x = p:feed('input', slice(input, g, run, sample), inputBlock)
         local y = p:feed('gradOutput', slice(gradOutput, g, run, sample), outputBlock)
         p:bind('gradWeight', sample == run.first and total or spare)
         p:run()
         keep(x, y)
         if sample > run.first then addScaled(total, total, spare, 1) end
      end
      local plain = tensor.view(spare, layouts.of(weightCount(g)))
      p:deliver('gradWeight', plain, 1, total)
      addScaled(gradWeight, gradWeight, plain, scale)
   end
end

return convolution
