-- `libcustn`, the GPU half of the rock stn: bilinear sampling of images whose planes come last.
-- Each of the four corners is one look-up of whole pixels.
local copy = require '_ops.copy'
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
-- pixels, x first, which stops at the border and gets no gradient.
local takesFlow = require('_host.require').exists('stn.ScaleBHWD')

local unnormalise = map('g; size', '(g + 1) * (size - 1) / 2')
local displace = map('flow, at; size', 'min(size - 1, max(0, flow + at))')
local neighbour = map('x; side', 'floor(x) + side')
local share = map('x; side', 'where(side, x - floor(x), 1 - (x - floor(x)))')
local within = map('y, x; height, width', 'ge(y, 0) * lt(y, height) * ge(x, 0) * lt(x, width)')
local locate = map('inside, first, y, x; width', 'where(inside, first + y * width + x, 1)')
local weigh = map('inside, a, b', 'where(inside, a * b, 0)')
local addWeighted = map('total, weight, value', 'where(weight, total + weight * value, total)')
local addSlope = map('total, inside, dot, other; scale',
                     'where(inside, total + scale * dot * other, total)')

local function apply(formula, first, ...)
   local result = tensor.blank(first._kind, layouts.of(first:nElement()))
   formula(result, first, ...)
   return result
end

-- `first`, `first + step` and so on along one dimension of the grid's pixels.
local function counting(kind, grids, dim, first, step)
   local pixels = grids:select(4, 1)._layout
   local values = tensor.blank(kind, layouts.of(pixels.size[dim]))
   return tensor.repeated(values:range(0, pixels.size[dim] - 1):mul(step):add(first), pixels, dim)
end

local function coordinates(images, grids, dim)
   local size = images:size(dim)
   if not takesFlow then return apply(unnormalise, grids:select(4, dim - 1), size) end
   return apply(displace, grids:select(4, 4 - dim), counting(grids._kind, grids, dim, 0, 1), size)
end

-- Calls `visit` for each corner, with a value for each pixel of the grid.
local function eachCorner(images, grids, visit)
   local height, width, planes = images:size(2), images:size(3), images:size(4)
   local y, x = coordinates(images, grids, 2), coordinates(images, grids, 3)
   local firsts = counting(kinds.Double, grids, 1, 1, height * width)
   local pixels = copy.contiguous(images):view(-1, planes)
   for below = 0, 1 do
      for right = 0, 1 do
         local row, column = apply(neighbour, y, below), apply(neighbour, x, right)
         local corner = {below = below, right = right}
         corner.inside = apply(within, row, column, height, width)
         corner.shareY, corner.shareX = apply(share, y, below), apply(share, x, right)
         corner.index = apply(locate, corner.inside:double(), firsts, row:double(), column:double(),
                              width):long()
         corner.values = pixels:index(1, corner.index)
         local weights = apply(weigh, corner.inside, corner.shareY, corner.shareX)
         corner.weights = tensor.repeated(weights, corner.values._layout, 1)
         visit(corner)
      end
   end
end

local routines = {}

function routines.updateOutput(_, images, grids, output)
   copy.zero(output)
   eachCorner(images, grids, function(corner)
      addWeighted(output, output, corner.weights, corner.values)
   end)
end

function routines.updateGradInput(_, images, grids, gradImages, gradGrids, gradOutput)
   local planes = images:size(4)
   local gradY, gradX = gradGrids:zero():select(4, 1), gradGrids:select(4, 2)
   gradOutput = copy.contiguous(gradOutput):view(-1, planes)
   eachCorner(images, grids, function(corner)
      if gradImages then
         local shares = gradOutput:clone():cmul(corner.weights)
         gradImages:view(-1, planes):indexAdd(1, corner.index, shares)
      end
      if takesFlow then return end
      local dots = corner.values:cmul(gradOutput):sum(2)
      addSlope(gradY, gradY, corner.inside, dots, corner.shareX,
               (corner.below - 0.5) * (images:size(2) - 1))
      addSlope(gradX, gradX, corner.inside, dots, corner.shareY,
               (corner.right - 0.5) * (images:size(3) - 1))
   end)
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
