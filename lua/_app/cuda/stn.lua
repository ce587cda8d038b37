-- `libcustn`, the GPU half of the rock stn: bilinear sampling of images whose planes come last.
local bilinear = require 'nn.bilinear'
local device = require '_app.cuda.device'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local tensor = require '_tensor'
local fail = require('_host.errors').fail

require 'cutorch'

-- The rock's CPU half makes this global, unless it could not be compiled.
_G.stn = rawget(_G, 'stn') or {}

-- SPyNet installs its own stn, with the same Lua and one more file. There the grid is a flow in
-- pixels, x first, which stops at the border. SPyNet never asks for its gradient, and leaves it
-- zero; forks that cannot be told from it train through it.
local takesFlow = require('_host.require').exists('stn.ScaleBHWD')

local displace = map('flow, at; size', 'min(size - 1, max(0, flow + at))')

local function coordinates(images, grids, dim)
   local size = images:size(dim)
   if not takesFlow then return bilinear.places(grids:select(4, dim - 1), size) end
   local flow = grids:select(4, 4 - dim)
   local own = tensor.blank(flow._kind, layouts.of(flow:size(dim))):range(0, flow:size(dim) - 1)
   local places = tensor.blank(flow._kind, layouts.of(flow:nElement()))
   displace(places, flow, tensor.repeated(own, flow._layout, dim), size)
   return places
end

local routines = {}

function routines.updateOutput(_, images, grids, output)
   bilinear.sample(output, images, coordinates(images, grids, 2), coordinates(images, grids, 3))
end

function routines.updateGradInput(_, images, grids, gradImages, gradGrids, gradOutput)
   local gradY, gradX = gradGrids:zero():select(4, 1), gradGrids:select(4, 2)
   if takesFlow then gradY, gradX = gradX, gradY end
   bilinear.accumulate(gradImages, gradY, gradX, gradOutput, images,
                       coordinates(images, grids, 2), coordinates(images, grids, 3), takesFlow)
end

function routines.updateGradInputOnlyGrid(module, images, grids, gradGrids, gradOutput)
   routines.updateGradInput(module, images, grids, nil, gradGrids, gradOutput)
end

-- Cuda and float tensors share one class, so the rock's own routine stays for those on the host.
local Float = kinds.Float.Tensor
Float.nn = Float.nn or {}
for name, routine in pairs(routines) do
   name = 'BilinearSamplerBHWD_' .. name
   local onHost = rawget(Float.nn, name) or not takesFlow and routine
   Float.nn[name] = function(module, images, ...)
      local run = device.nameOf(module.output) and routine or onHost
         or fail("%s: stn's routine for the CPU is not installed", name)
      return run(module, images, ...)
   end
end

return {}
