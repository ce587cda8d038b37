-- The routines of SpatialGridSamplerBilinear, for which nn has no layer. A grid has x first.
local bilinear = require 'nn.bilinear'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'

local sampler = {}

local function planesLast(t) return t:permute(1, 3, 4, 2) end

-- Gives the layout of the output, and then what `nn.bilinear` reads.
local function operands(self)
   local input, grid = self.input, self.grid
   local size = checks.dimensions(self, input, 4).size
   local places = checks.dimensions(self, grid, 4, 4, 'grid').size
   checks.shaped(self, grid, input, layouts.of(size[1], places[2], places[3], 2), 'grid')
   return layouts.of(size[1], size[2], places[2], places[3]), planesLast(input),
          bilinear.places(grid:select(4, 2), size[3]), bilinear.places(grid:select(4, 1), size[4])
end

---@param self table
function sampler.updateOutput(self)
   local layout, images, y, x = operands(self)
   bilinear.sample(planesLast(tensor.prepare(checks.buffer(self, 'output', images), layout)),
                   images, y, x)
end

---@param self table
function sampler.updateGradInput(self)
   local layout, images, y, x = operands(self)
   checks.shaped(self, self.gradOutput, images, layout, 'gradOutput')
   local gradImages = tensor.new(images._kind, images._layout.packed)
   local gradGrid = copy.zero(tensor.prepare(self.gradGrid, self.grid._layout))
   bilinear.accumulate(gradImages, gradGrid:select(4, 2), gradGrid:select(4, 1),
                       planesLast(self.gradOutput), images, y, x)
   copy.into(planesLast(tensor.prepare(self.gradInput, self.input._layout)), gradImages)
end

return sampler
