-- Linear maps that treat each dimension of a plane on its own: padding, up-sampling and adaptive
-- averaging. One dimension's map is a sparse matrix, and the gradient applies its transpose.
local copy = require '_ops.copy'
local define = require('_ops').define
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local view, pointer, prepend = tensor.view, tensor.pointer, layouts.prepend
local floor, min, max, ipairs, unpack = math.floor, math.min, math.max, ipairs, unpack

---@class Axis entry n adds `weight[n]` times input `from[n]` to output `to[n]`, both from 0
---@field input integer its size before
---@field output integer its size after
---@field to integer[]
---@field from integer[]
---@field weight number[]
---@field runs {first: integer, length: integer}[] entries that move neighbours to neighbours alike

local resample = {}

-- An axis is listed element by element, which must end in reasonable time and memory.
local LONGEST_AXIS = 2 ^ 24

-- Planes go through all the dimensions a few at a time, so the steps between stay in the cache.
local CHUNK_ELEMENTS = 2 ^ 16

local addScaled = map('y, x; weight', 'y + weight * x')
local buffers = {scratch(), scratch()}

-- A formula would walk down the columns, one run at a time.
local alongRows = loop.typed([=[
function(y, x, rows, yWidth, xWidth, to, from, weight)
   for _ = 1, rows do
      for i = 1, #to do y[to[i]] = y[to[i]] + weight[i] * x[from[i]] end
      y, x = y + yWidth, x + xWidth
   end
end]=])

---Describes one dimension. `sources(i, take)` calls `take(from, weight)` for each input that
---output `i` draws on; both count from 0.
---@param input integer
---@param output integer
---@param sources fun(i: integer, take: fun(from: integer, weight: number))
---@return Axis
function resample.axis(input, output, sources)
   if output > LONGEST_AXIS then
      fail('a padded or resampled dimension has at most %d elements, not %.14g', LONGEST_AXIS,
           output)
   end
   local to, from, weight = {}, {}, {}
   for i = 0, output - 1 do
      sources(i, function(source, share)
         local n = #to + 1
         to[n], from[n], weight[n] = i, source, share
      end)
   end
   local runs, last = {}, nil
   for n = 1, #to do
      if last and to[n] == to[n - 1] + 1 and from[n] == from[n - 1] + 1
         and weight[n] == weight[n - 1] then
         last.length = last.length + 1
      else
         last = {first = n, length = 1}
         runs[#runs + 1] = last
      end
   end
   return {input = input, output = output, to = to, from = from, weight = weight, runs = runs}
end

local function transpose(axis)
   return {input = axis.output, output = axis.input, to = axis.from, from = axis.to,
           weight = axis.weight, runs = axis.runs}
end

-- Both tensors are outer x size x inner.
local function apply(axis, target, source, outer, inner)
   local to, from, weight, runs = axis.to, axis.from, axis.weight, axis.runs
   copy.zero(target)
   if inner == 1 and 2 * #runs > #to then
      alongRows[target._kind](pointer(target), pointer(source), outer, axis.output, axis.input,
                              to, from, weight)
      return tensor.keep(target, source)
   end
   for r = 1, #runs do
      local n, row = runs[r].first, layouts.of(runs[r].length * inner)
      local part = view(target, prepend(outer, axis.output * inner, row), to[n] * inner)
      addScaled(part, part, view(source, prepend(outer, axis.input * inner, row), from[n] * inner),
                weight[n])
   end
end

-- The last dimension is the slow one, so it is done while the planes are smallest.
local function schedule(axes)
   local sizes, inputArea, outputArea = {}, 1, 1
   for d, axis in ipairs(axes) do
      sizes[d], inputArea, outputArea = axis.input, inputArea * axis.input, outputArea * axis.output
   end
   local steps, largest = {inputArea = inputArea, outputArea = outputArea}, inputArea
   for n = 1, #axes do
      local d = outputArea > inputArea and #axes + 1 - n or n
      sizes[d] = axes[d].output
      steps[n] = {axis = axes[d], area = geometry.product(sizes),
                  outer = geometry.product{unpack(sizes, 1, d - 1)},
                  inner = geometry.product{unpack(sizes, d + 1)}}
      largest = max(largest, steps[n].area)
   end
   steps.chunk = max(1, floor(CHUNK_ELEMENTS / largest))
   return steps
end

---@param axes Axis[] the slowest dimension first
---@return table forward for `resample.run`
---@return table backward its transpose
function resample.plan(axes)
   local transposed = {}
   for d, axis in ipairs(axes) do transposed[d] = transpose(axis) end
   return schedule(axes), schedule(transposed)
end

---@param steps table from `resample.plan`
---@param target Tensor contiguous, overwritten
---@param source Tensor contiguous: any number of planes
local function run(steps, target, source)
   local total = source._layout.count / steps.inputArea
   for first = 0, total - 1, steps.chunk do
      local planes = min(steps.chunk, total - first)
      local current = view(source, layouts.of(planes * steps.inputArea), first * steps.inputArea)
      for n = 1, #steps do
         local step = steps[n]
         local layout = layouts.of(planes * step.area)
         local result = n < #steps and buffers[n](source._kind, layout)
            or view(target, layout, first * step.area)
         apply(step.axis, result, current, planes * step.outer, step.inner)
         current = result
      end
   end
end

resample.run = define('nn.resample.run', 'steps, target:write, source', run)

return resample
