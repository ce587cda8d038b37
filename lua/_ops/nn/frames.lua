-- A convolution of volumes as one of pictures: each frame of the output is a sample, whose planes
-- are the frames that its windows cover. The weight serves as it lies, and only whole frames are
-- copied.
local copy = require '_ops.copy'
local cuts = require '_ops.nn.cuts'
local direct = require '_ops.nn.direct'
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local oneDnn = require '_backend.dnnl.convolution'
local scratch = require '_tensor.scratch'
local view = require('_tensor').view
local of, prepend = layouts.of, layouts.prepend
local floor, ceil, min, max, ipairs, unpack =
   math.floor, math.ceil, math.min, math.max, ipairs, unpack

-- oneDNN was measured to be quicker only going forwards from a few planes.
local SLICE_ELEMENTS, FEW = 2 ^ 21, 8

local add = map('x, y', 'x + y')
local inputBuffer, outputBuffer = scratch(), scratch()

local function flatGeometry(g, batch)
   local flat = {batch = batch, inputPlanes = g.inputPlanes * g.kernel[1], groups = g.groups,
                 outputPlanes = g.outputPlanes}
   for _, name in ipairs{'input', 'output', 'kernel', 'stride', 'pad', 'dilation'} do
      flat[name] = {unpack(g[name], 2)}
   end
   return geometry.new(flat)
end

-- Some frames of some volumes, as samples x frames x planes x area.
local function framesOf(samples, frames, step, planes, depth, area)
   return prepend(samples, planes * depth * area,
                  prepend(frames, step * area, prepend(planes, depth * area, of(area))))
end

-- For each frame of the filter, the frames that it meets within the input, and their places.
local function movesOf(g, box, flat)
   local moves, area, step, depth = {}, flat.inputArea, g.stride[1], g.input[1]
   local sample = flat.inputPlanes * area
   for tap = 0, g.kernel[1] - 1 do
      local from = box.top * step + tap * g.dilation[1] - g.pad[1]
      local skipped = max(0, ceil(-from / step))
      local count = min(box.rows, floor((depth - 1 - from) / step) + 1) - skipped
      moves.haveGaps = moves.haveGaps or count < box.rows
      if count > 0 then
         local planes = prepend(g.inputPlanes, g.kernel[1] * area, of(area))
         moves[#moves + 1] = {
            inVolumes = framesOf(box.images, count, step, g.inputPlanes, depth, area),
            from = (box.image * g.inputPlanes * depth + from + skipped * step) * area,
            inStack = prepend(box.images, box.rows * sample, prepend(count, sample, planes)),
            to = skipped * sample + tap * area,
         }
      end
   end
   return moves
end

local slicesOf = geometry.memoised(function(g)
   local one, flats, slices = flatGeometry(g, 1), {}, {}
   local each = max(one.inputPlanes * one.inputArea, g.outputPlanes * one.outputArea)
   for i, box in ipairs(cuts.boxes(g.batch, g.output[1], 1, SLICE_ELEMENTS / each, 1)) do
      flats[box.count] = flats[box.count] or flatGeometry(g, box.count)
      slices[i] = {
         flat = flats[box.count], moves = movesOf(g, box, one),
         stack = of(box.count * one.inputPlanes * one.inputArea),
         output = framesOf(box.images, box.rows, 1, g.outputPlanes, g.output[1], one.outputArea),
         shift = (box.image * g.outputPlanes * g.output[1] + box.top) * one.outputArea,
      }
   end
   return slices
end)

local function stacked(slice, input)
   local stack = inputBuffer(input._kind, slice.stack)
   if slice.moves.haveGaps then copy.zero(stack) end
   for _, move in ipairs(slice.moves) do
      copy.into(view(stack, move.inStack, move.to), view(input, move.inVolumes, move.from))
   end
   return stack
end

local function byFrame(slice, output)
   local part = view(output, slice.output, slice.shift)
   return copy.into(outputBuffer(output._kind, slice.output), part)
end

---@param pictures table `_ops.nn.convolution`
---@return ConvolutionMethod
return function(pictures)
   local frames = {name = 'frames'}

   function frames.suits(pass, g, kind)
      if g.rank ~= 3 then return false end
      if pass == 'forward' and g.inputPlanes < FEW and oneDnn.suits(pass, g, kind) then
         return false
      end
      return direct.suits(pass, slicesOf(g)[1].flat, kind)
   end

   function frames.forward(g, output, input, weight, bias)
      for _, slice in ipairs(slicesOf(g)) do
         local result = outputBuffer(input._kind, slice.output)
         pictures.forward(slice.flat, result, stacked(slice, input), weight, bias)
         copy.into(view(output, slice.output, slice.shift), result)
      end
   end

   function frames.backwardData(g, gradInput, gradOutput, weight)
      copy.zero(gradInput)
      for _, slice in ipairs(slicesOf(g)) do
         local stack = inputBuffer(weight._kind, slice.stack)
         pictures.backwardData(slice.flat, stack, byFrame(slice, gradOutput), weight)
         for _, move in ipairs(slice.moves) do
            local part = view(gradInput, move.inVolumes, move.from)
            add(part, part, view(stack, move.inStack, move.to))
         end
      end
   end

   function frames.backwardWeights(g, gradWeight, input, gradOutput, scale)
      for _, slice in ipairs(slicesOf(g)) do
         pictures.backwardWeights(slice.flat, gradWeight, stacked(slice, input),
                                  byFrame(slice, gradOutput), scale)
      end
   end

   return frames
end
