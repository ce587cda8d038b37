-- The direct back end of convolution: two dimensions with any stride, dilation and groups, in float
-- and double. It reads the weights as they lie and generates no code for a size.
local copy = require '_ops.copy'
local cuts = require '_ops.nn.cuts'
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local overlay = require '_ops.nn.overlay'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local min, require = math.min, require

---The backward-data pass declines if its result is not finite: it multiplies the padding by weights
---that Torch7 does not.
---@type ConvolutionMethod
local direct = {name = 'direct', mayDecline = true}

local modules = lazy(function(name) return require('_ops.nn.' .. name) end)
local add, shareBuffer = map('x, y', 'x + y'), scratch()

-- With fewer windows the weight's gradient is mostly sums across lanes; wide layers need more.
local LEAST_DOT, LEAST_WIDE_DOT, WIDE = 64, 160, 128
-- Backwards, a smaller share of useful terms loses to adding windows back. With few output planes
-- that adding is most of the work, and 512-bit vectors make it no quicker.
local LEAST_USEFUL, LEAST_USEFUL_OF_FEW = 0.45, target.vectorBytes >= 64 and 0.35 or 0.45
-- Staging many small planes for the sake of a few loses to adding windows back too.
local MANY, FEW, SMALL_AREA = 64, 4, 200

---Whether this machine and back end can run the kernels on a geometry.
---@param g Geometry
---@return boolean
function direct.supports(g) return g.rank == 2 and simd.available() and target.hasMultiplyAdd end

-- Below 512 bits, layers of so many planes on both sides gain more from the products' packing than
-- they lose by unfolding, if that is cheap: with one tap or, going backwards, a stride.
local PACKED_FROM = {forward = 256, backwardData = 128, backwardWeights = 64}

local function repaysPacking(pass, g)
   local least = PACKED_FROM[pass]
   if target.vectorBytes >= 64 or min(g.inputPlanes, g.outputPlanes) < least then return false end
   if g.stride[2] == 1 then return g.taps == 1 end
   return min(g.inputPlanes, g.outputPlanes) >= WIDE and (g.taps == 1 or pass ~= 'forward')
end

-- Where matrix products over unfolded windows were measured to be quicker.
local function losesToProducts(pass, g, kind)
   if g.groups > 1 then return false end
   if repaysPacking(pass, g) then return true end
   local windows, isPlain = g.batch * g.outputArea, g.taps == 1 and g.inputArea == g.outputArea
   if isPlain and g.batch == 1 or g.output[2] == 1 or windows * kind.bytes < target.vectorBytes then
      return true
   end
   if pass == 'backwardWeights' then
      return windows < (g.outputPlanes < WIDE and LEAST_DOT or LEAST_WIDE_DOT) or g.outputArea < 4
   end
   if pass == 'forward' then return g.outputArea < 4 end
   local leastUseful = g.outputPlanes < MANY and LEAST_USEFUL_OF_FEW or LEAST_USEFUL
   return g.outputArea * g.stride[1] * g.stride[2] < leastUseful * g.inputArea
      or g.outputPlanes >= MANY and g.inputPlanes <= FEW and g.outputArea <= SMALL_AREA
         and overlay.suits(g)
      or g.inputPlanes == 1 and g.batch == 1 and g.outputPlanes >= g.taps
end

function direct.suits(pass, g, kind)
   return direct.supports(g) and not losesToProducts(pass, g, kind)
end

local schedules = geometry.memoised(function() return {} end)

local function teamFor(pass, g, source, result, weight, numbers)
   local kind, known = weight._kind, schedules(g)
   local threads, last = modules.team.sizeFor(cuts.multiplications(g), kind), known[pass]
   if not (last and last.kind == kind and last.threads == threads) then
      last = pass == 'backwardWeights' and modules['direct.correlate'](g, kind)
         or modules['direct.convolve'](g, kind, pass == 'backwardData', threads)
      last.threads = threads
      known[pass] = last
   end
   return modules.team.new(last, threads, source, result, weight, numbers)
end

function direct.forward(g, output, input, weight, bias)
   bias = modules.team.padded(weight._kind, g.outputPlanes, bias)
   teamFor('forward', g, input, output, weight, bias):run()
end

function direct.backwardData(g, gradInput, gradOutput, weight)
   local zeros = modules.team.padded(weight._kind, g.inputPlanes)
   local team = teamFor('backwardData', g, gradOutput, gradInput, weight, zeros)
   team:run()
   return team:sawOnlyFinite()
end

function direct.backwardWeights(g, gradWeight, input, gradOutput, scale)
   local kind, count = gradWeight._kind, gradWeight._layout.count
   local factor = modules.team.padded(kind, 1)
   tensor.pointer(factor)[0] = scale
   local team = teamFor('backwardWeights', g, input, gradOutput, gradWeight, factor)
   local others = team.schedule.shares - 1
   if others == 0 then return team:run() end
   local shares = copy.zero(shareBuffer(kind, layouts.of(others * count)))
   team:share(require('_backend.simd.stages').areas.COMMON, shares)
   team:run()
   for share = 0, others - 1 do
      add(gradWeight, gradWeight, tensor.view(shares, layouts.of(count), share * count))
   end
end

return direct
