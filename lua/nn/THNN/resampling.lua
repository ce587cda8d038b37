-- The C routines of nnx's two resampling layers, by name. They are what programs use of its C.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local resample = require '_ops.nn.resample'
local ceil, floor, unpack = math.ceil, math.floor, unpack

local routines = {}

local function picked(input, output)
   local copies, step = ceil(output / input), floor(input / output)
   return resample.axis(input, output, function(i, take)
      take(output >= input and floor(i / copies) or i * step, 1)
   end)
end

local function averaged(input, output)
   if output >= input then return picked(input, output) end
   local step = floor(input / output)
   return resample.axis(input, output, function(i, take)
      for from = i * step, (i + 1) * step - 1 do take(from, 1 / step) end
   end)
end

-- By nnx's number for the mode.
local AXES, BILINEAR = {[0] = picked, averaged, resample.linear}, 2

local plans = setmetatable({}, {__mode = 'k'})

-- Only the last `rank` dimensions may differ.
local function planOf(module, mode, before, after, rank)
   local key, plan = ('%s %s %s'):format(mode, before.shape, after.shape), plans[module]
   if plan and plan.key == key then return plan end
   local axisOf, axes = AXES[mode] or checks.expected(module, mode, '0, 1 or 2 as mode_c'), {}
   for d = before.dim - rank + 1, before.dim do
      axes[#axes + 1] = axisOf(before.size[d], after.size[d])
   end
   plan = {key = key}
   plan.forward, plan.backward = resample.plan(axes)
   plans[module] = plan
   return plan
end

local function resized(layout, heightAt, height, width)
   local sizes = {unpack(layout.size, 1, layout.dim)}
   sizes[heightAt], sizes[heightAt + 1] = height, width
   return layouts.new(sizes)
end

local FIELDS = {forward = 'output', backward = 'gradInput'}

local function run(module, plan, pass, layout, source)
   local field = FIELDS[pass]
   checks.tensor(module, module[field], 'its field ' .. field)
   checks.typed(module, source, module[field])
   local target, owner = layer.destination(plan, module[field], layout)
   resample.run(plan[pass], target, copy.contiguous(source))
   if owner then copy.into(owner, target) end
   return module[field]
end

-- SpatialReSampling takes a picture or a batch ---------------------------------------------------

function routines.SpatialReSampling_updateOutput(module, input)
   local before = checks.dimensions(module, input, 3, 4)
   local after = resized(before, before.dim - 1, layer.whole(module, 'oheight', 1),
                         layer.whole(module, 'owidth', 1))
   return run(module, planOf(module, BILINEAR, before, after, 2), 'forward', after, input)
end

function routines.SpatialReSampling_updateGradInput(module, input, gradOutput)
   local before = checks.dimensions(module, input, 3, 4)
   local given = checks.dimensions(module, gradOutput, before.dim, before.dim, 'gradOutput')
   local after = resized(before, before.dim - 1, unpack(given.size, given.dim - 1, given.dim))
   if after.shape ~= given.shape then
      checks.expected(module, gradOutput, 'a gradOutput of size %s', after.shape)
   end
   return run(module, planOf(module, BILINEAR, before, after, 2), 'backward', before, gradOutput)
end

-- SpatialReSamplingEx passes planes x height x width x depth -------------------------------------

function routines.SpatialReSamplingEx_updateOutput(module, input)
   local before = checks.dimensions(module, input, 4)
   local after = resized(before, 2, layer.whole(module, 'oheightCurrent', 1),
                         layer.whole(module, 'owidthCurrent', 1))
   return run(module, planOf(module, module.mode_c, before, after, 3), 'forward', after, input)
end

function routines.SpatialReSamplingEx_updateGradInput(module, gradOutput)
   local after = checks.dimensions(module, gradOutput, 4, 4, 'gradOutput')
   local before = resized(after, 2, layer.whole(module, 'iheight', 1),
                          layer.whole(module, 'iwidth', 1))
   local plan = planOf(module, module.mode_c, before, after, 3)
   return run(module, plan, 'backward', before, gradOutput)
end

return routines
