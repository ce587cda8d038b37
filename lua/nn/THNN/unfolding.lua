-- `finput`: on the CPU, Torch7's convolutions leave there a column for each window of the input.
-- Programs read it, and the weight's gradient is computed from it rather than from the input.
local checks = require 'nn.checks'
local columns = require '_ops.nn.columns'
local copy = require '_ops.copy'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch'
local window = require 'nn.spatial.window'
local ipairs, view = ipairs, tensor.view

local unfolding = {}

local samplesOf = geometry.memoised(function(g)
   return columns.tiles(g, g.batch, g.inputPlanes, g.outputArea)
end)

local function matrixOf(finput, tile)
   return view(finput, tile.matrix, tile.sample * tile.matrix.count)
end

local function unfold(g, finput, input)
   for _, tile in ipairs(samplesOf(g)) do
      copy.into(matrixOf(finput, tile), columns.unfold(tile, input, 0))
   end
end

-- On a GPU it is scratch memory.
local function isKept(finput)
   return finput and torch.type(finput) == finput._kind.tensorName
end

-- The storages that `keep` wrote. Any other may hold the columns of an input long gone, as when a
-- module from a file runs our own layer's forward pass and its own backward one.
local filled = setmetatable({}, {__mode = 'k'})

---Fills `self.finput`, after a forward pass.
---@param self table
function unfolding.keep(self)
   local input, finput = self.input, self.finput
   if not isKept(finput) then return end
   checks.typed(self, finput, input, 'finput')
   local g = self:_planFor(input).geometry
   local matrix = layouts.of(g.inputPlanes * g.taps, g.outputArea)
   local batch = input._layout.dim == g.rank + 2 and layouts.prepend(g.batch, matrix.count, matrix)
   unfold(g, tensor.setLayout(finput, batch or matrix, true), copy.contiguous(input))
   filled[finput._storage] = true
end

---If `self.finput` holds columns, makes them the input of a convolution with a kernel of 1.
---@param self table
---@param axes Axes
---@return boolean
function unfolding.recall(self, axes)
   local finput, gradWeight = self.finput, self.gradWeight
   if not (isKept(finput) and filled[finput._storage]) then return false end
   local batch, _, sizes = layer.planesOf(self, self.gradOutput, #axes)
   local rows = checks.dimensions(self, gradWeight, 2, #axes + 2, 'gradWeight').tail.count
   if finput._layout.count ~= batch * rows * geometry.product(sizes) then return false end
   self.input = view(copy.contiguous(finput), layer.resized(self.gradOutput, rows, unpack(sizes)))
   for _, axis in ipairs(axes) do
      self['k' .. axis], self['d' .. axis], self['pad' .. axis] = 1, 1, 0
   end
   return true
end

local function geometryOf(self)
   local g = window.read(self, window.SPATIAL)
   g.batch, g.inputPlanes = 1, layer.whole(self, 'nInputPlane', 1)
   g.input = window.list(self, window.SPATIAL, 'i', 1)
   g = window.slide(self, self.input, g)
   for name, count in pairs{input = g.inputArea, finput = g.taps * g.outputArea} do
      local layout = checks.typed(self, self[name], self.input, name)
      if not layout.contiguous or layout.count ~= g.inputPlanes * count then
         checks.expected(self, self[name], '%d contiguous elements as %s',
                         g.inputPlanes * count, name)
      end
   end
   return g
end

---The routines `unfolded_copy` and `unfolded_acc`, for one sample.
unfolding.passes = {
   copy = function(self) unfold(geometryOf(self), self.finput, self.input) end,
   acc = function(self)
      local tile = samplesOf(geometryOf(self))[1]
      columns.addBack(tile, self.input, matrixOf(self.finput, tile))
   end,
}

return unfolding
