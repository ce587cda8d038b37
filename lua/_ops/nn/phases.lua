-- A strided convolution of a few planes, as a dense one of many: each phase of the stride becomes
-- a plane of its own. An 11x11 kernel at stride 4 over 3 planes turns into 3x3 over 48, a shape
-- that the other back ends are far better at.
local copy = require '_ops.copy'
local dnnl = require '_backend.dnnl.library'
local fold = require '_ops.fold'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local oneDnn = require '_backend.dnnl.convolution'
local scratch = require '_tensor.scratch'
local view = require('_tensor').view
local winograd = require '_ops.nn.winograd'
local Float, prepend, POINT = kinds.Float, layouts.prepend, layouts.POINT
local floor, ceil, min, max, unpack = math.floor, math.ceil, math.min, math.max, unpack

local MOST_PLANES, LEAST_PHASE_PLANES, MOST_WASTE = 7, 16, 1.3
local LEAST_WORK, SLICE_ELEMENTS = 2 ^ 24, 2 ^ 22

local add, largest = map('x, y', 'x + y'), fold('x', 'abs(x)', 'max')
local frameBuffer, batchBuffer, weightBuffer = scratch(), scratch(), scratch()

-- How `count` planes lie within a frame of whole strides, and that frame's phases.
local function framing(count, sizes, pad, cells, stride)
   local framed, covered = {count}, {count}
   for d = 1, #sizes do
      framed[d + 1] = cells[d] * stride[d]
      covered[d + 1] = min(sizes[d], framed[d + 1] - pad[d])
   end
   local frame, phases, margin = layouts.new(framed), POINT, 0
   for d = #sizes, 1, -1 do phases = prepend(cells[d], stride[d] * frame.stride[d + 1], phases) end
   for d = #sizes, 1, -1 do
      phases = prepend(stride[d], frame.stride[d + 1], phases)
      margin = margin + pad[d] * frame.stride[d + 1]
   end
   return {
      frame = frame, margin = margin, phases = prepend(count, frame.pitch, phases),
      inFrame = layouts.new(covered, frame.stride),
      inPlanes = layouts.new(covered, layouts.new{count, unpack(sizes)}.stride),
   }
end

local function split(buffer, f, planes, shift)
   local frame = copy.zero(frameBuffer(Float, f.frame))
   copy.into(view(frame, f.inFrame, f.margin), view(planes, f.inPlanes, shift))
   return copy.into(buffer(Float, f.phases), view(frame, f.phases))
end

-- The view of the planes' elements that `split` would have turned into `phases`.
local function merged(f, phases)
   local frame = frameBuffer(Float, f.frame)
   copy.into(view(frame, f.phases), phases)
   return view(frame, f.inFrame, f.margin)
end

local function denseGeometry(g, samples)
   local dense = {
      batch = samples, inputPlanes = g.inputPlanes * geometry.product(g.stride), output = g.output,
      outputPlanes = g.outputPlanes, input = {}, kernel = {}, stride = {}, pad = {}, dilation = {},
   }
   for d = 1, g.rank do
      dense.kernel[d] = ceil(g.kernel[d] / g.stride[d])
      dense.input[d] = g.output[d] + dense.kernel[d] - 1
      dense.stride[d], dense.pad[d], dense.dilation[d] = 1, 0, 1
   end
   return geometry.new(dense)
end

local function gains(g, dense)
   for d = 1, g.rank do
      if g.dilation[d] > 1 or g.pad[d] < 0 or g.pad[d] >= g.kernel[d] then return false end
   end
   local work = g.inputPlanes * g.taps
   return dense.inputPlanes >= LEAST_PHASE_PLANES and dense.taps > 1
      and dense.inputPlanes * dense.taps <= MOST_WASTE * work
      and g.batch * g.outputArea * g.outputPlanes * work >= LEAST_WORK
end

-- A list of slices of the batch; empty if there is nothing to gain.
local planOf = geometry.memoised(function(g)
   local one, plan = denseGeometry(g, 1), {}
   if not gains(g, one) then return plan end
   local most = max(1, floor(SLICE_ELEMENTS / (one.inputPlanes * one.inputArea)))
   local size, outputs = ceil(g.batch / ceil(g.batch / most)), g.outputPlanes * g.outputArea
   for first = 0, g.batch - 1, size do
      local samples = min(size, g.batch - first)
      plan[#plan + 1] = {
         dense = denseGeometry(g, samples), output = layouts.of(samples * outputs),
         input = framing(samples * g.inputPlanes, g.input, g.pad, one.input, g.stride),
         inputShift = first * g.inputPlanes * g.inputArea, outputShift = first * outputs,
      }
   end
   plan.weight = framing(g.outputPlanes * g.inputPlanes, g.kernel, one.pad, one.kernel, g.stride)
   return plan
end)

-- The kernel was padded with zeros, which would carry a NaN or an infinity outside its windows.
local function isFinite(t)
   return largest(false, t) < math.huge
end

---@param dense table `_ops.nn.convolution`, which does the dense convolutions
---@return ConvolutionMethod
return function(dense)
   local phases = {name = 'phases', mayDecline = true}

   -- Where oneDNN takes the strided form, only Winograd's method repays the splitting.
   function phases.suits(pass, g, kind)
      local isNarrow = kind == Float and g.groups == 1 and g.inputPlanes <= MOST_PLANES
      local slice = isNarrow and planOf(g)[1]
      if not (slice and dnnl.available()) then return false end
      return winograd.suits(pass, slice.dense, kind) or not oneDnn.suits(pass, g, kind)
   end

   function phases.forward(g, output, input, weight, bias)
      if not isFinite(input) then return false end
      local plan = planOf(g)
      local weights = split(weightBuffer, plan.weight, weight, 0)
      for i = 1, #plan do
         local slice = plan[i]
         dense.forward(slice.dense, view(output, slice.output, slice.outputShift),
                       split(batchBuffer, slice.input, input, slice.inputShift), weights, bias)
      end
   end

   function phases.backwardData(g, gradInput, gradOutput, weight)
      local plan = planOf(g)
      local weights = split(weightBuffer, plan.weight, weight, 0)
      if plan[1].input.inPlanes.tail.count < g.inputArea then copy.zero(gradInput) end
      for i = 1, #plan do
         local slice, f = plan[i], plan[i].input
         local result = batchBuffer(Float, f.phases)
         dense.backwardData(slice.dense, result, view(gradOutput, slice.output, slice.outputShift),
                            weights)
         copy.into(view(gradInput, f.inPlanes, slice.inputShift), merged(f, result))
      end
      return isFinite(gradInput)
   end

   function phases.backwardWeights(g, gradWeight, input, gradOutput, scale)
      local plan = planOf(g)
      local sums = copy.zero(weightBuffer(Float, plan.weight.phases))
      for i = 1, #plan do
         local slice = plan[i]
         local planes = split(batchBuffer, slice.input, input, slice.inputShift)
         dense.backwardWeights(slice.dense, sums, planes,
                               view(gradOutput, slice.output, slice.outputShift), scale)
      end
      add(gradWeight, gradWeight, merged(plan.weight, sums))
   end

   return phases
end
