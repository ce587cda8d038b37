-- The sum of each window, and its adjoint. Tensors are contiguous and have the right number of
-- elements; only the geometry gives shapes.
local columns = require '_ops.nn.columns'
local copy = require '_ops.copy'
local direct = require '_ops.nn.direct'
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local resample = require '_ops.nn.resample'
local simd = require '_backend.simd'
local windows = require '_ops.nn.windows'
local define = require('_ops').define
local view, prepend = require('_tensor').view, layouts.prepend
local tilesOf, partOf = windows.tilesOf, windows.partOf
local min, max, ipairs = math.min, math.max, ipairs

local sums = {}

local onesBuffer = require('_tensor.scratch')()

local SMALL_AREA, SMALL_TAPS, LEAST_WINDOWS, MOST_TAPS = 256, 9, 16, 25
-- From `LEAST_RUN` elements, a whole plane is summed faster by a formula.
local LEAST_RUN, LONGEST_LIST = 16, 2 ^ 16

-- Sums of windows are a convolution of each plane alone with a filter of ones.
local separated = geometry.memoised(function(g)
   return geometry.new{
      batch = g.batch * g.inputPlanes, inputPlanes = 1, input = g.input, output = g.output,
      kernel = g.kernel, stride = g.stride, pad = g.pad, dilation = g.dilation,
   }
end)

local function planeByPlane(g) return g.inputPlanes == 1 and g or separated(g) end

-- Such planes fill no vectors, and are quickest as one list of all their windows' elements.
local function isSmall(g)
   return g.inputArea <= SMALL_AREA and g.taps <= SMALL_TAPS and g.stride[g.rank] > 1
end

local function suitsConvolution(g)
   return direct.supports(g) and g.outputArea >= LEAST_WINDOWS and g.stride[2] <= 2
      and g.taps <= MOST_TAPS and not isSmall(g)
end

local function onesFor(g, kind) return copy.fill(onesBuffer(kind, layouts.of(g.taps)), 1) end

local function convolveForward(g, output, input)
   direct.forward(planeByPlane(g), output, input, onesFor(g, input._kind))
end

local function convolveBackward(g, gradInput, gradOutput)
   direct.backwardData(planeByPlane(g), gradInput, gradOutput, onesFor(g, gradOutput._kind))
end

-- They are also sums along one dimension after another, if that makes no long lists.
local function suitsAxes(g)
   if g.outputArea == 1 and g.taps == g.inputArea and g.taps >= LEAST_RUN then return false end
   for d = 1, g.rank do
      if max(g.input[d], g.output[d] * g.kernel[d]) > LONGEST_LIST then return false end
   end
   return simd.available()
end

local function axesOf(g)
   local axes = {}
   for d, size in ipairs(g.input) do
      axes[d] = resample.axis(size, g.output[d], function(i, take)
         local first = i * g.stride[d] - g.pad[d]
         for from = max(first, 0), min(first + g.kernel[d], size) - 1 do take(from, 1) end
      end)
   end
   return axes
end

local stepsOf = geometry.memoised(function(g)
   local axes, steps = axesOf(g), {}
   if isSmall(g) then axes = {resample.joined(axes)} end
   steps.forward, steps.backward = resample.plan(axes, 0)
   return steps
end)

local function axesForward(g, output, input) resample.run(stepsOf(g).forward, output, input) end

local function axesBackward(g, gradInput, gradOutput)
   resample.run(stepsOf(g).backward, gradInput, gradOutput)
end

local function windowsForward(g, output, input)
   local tiles = tilesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      windows.sum(partOf(output, g, tile), columns.source(tile, input, 0), tile.oneTap, tile.taps)
   end
end

local function windowsBackward(g, gradInput, gradOutput)
   local tiles = tilesOf(g)
   copy.zero(gradInput)
   for i = 1, #tiles do
      local part = partOf(gradOutput, g, tiles[i])
      columns.addBack(tiles[i], gradInput, view(part, prepend(g.taps, 0, part._layout)))
   end
end

local function summing(convolve, byAxes, byWindows)
   return {
      {name = 'direct', suits = suitsConvolution, run = convolve},
      {name = 'axes', suits = suitsAxes, run = byAxes},
      {name = 'windows', run = byWindows},
   }
end

---The geometry has no dilation.
---@type fun(g: Geometry, output: Tensor, input: Tensor)
sums.forward = define('nn.sums.forward', 'g, output:write, input',
                      summing(convolveForward, axesForward, windowsForward))

---@type fun(g: Geometry, gradInput: Tensor, gradOutput: Tensor)
sums.backward = define('nn.sums.backward', 'g, gradInput:write, gradOutput',
                       summing(convolveBackward, axesBackward, windowsBackward))

return sums
