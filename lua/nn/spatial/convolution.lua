-- Spatial and volumetric convolutions: plain, dilated and depth-wise.
local filters = require 'nn.spatial.filters'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local weights = require 'nn.spatial.weights'
local window = require 'nn.spatial.window'
local SPATIAL, VOLUMETRIC = window.SPATIAL, window.VOLUMETRIC
local ipairs, unpack = ipairs, unpack

local function readDirect(self, axes, input)
   if self.padding then self.padW, self.padH, self.padding = self.padding, self.padding, nil end
   local g = window.read(self, axes)
   g.groups = layer.whole(self, 'groups', 1, 1)
   g.batch, g.inputPlanes, g.input = layer.planesOf(self, input, #axes)
   local rows, planes = filters.planesOfWeight(self, g)
   filters.requirePlanes(self, input, g.inputPlanes, planes)
   g.outputPlanes = rows
   return g
end

local function planFor(self, input, g)
   g = window.slide(self, input, g)
   return {
      geometry = g, output = layer.resized(input, g.outputPlanes, unpack(g.output)),
      weight = self.weight._layout.packed, bias = layouts.of(g.outputPlanes),
   }
end

local function planDirect(self, axes, input)
   return planFor(self, input, readDirect(self, axes, input))
end

-- Old models hold the weight as a matrix, and their users expect today's shape after a call.
local function planUnflattened(self, axes, input)
   local g = readDirect(self, axes, input)
   local shape = layouts.new{g.outputPlanes, g.inputPlanes / g.groups, unpack(g.kernel)}
   for _, name in ipairs{'weight', 'gradWeight'} do
      local layout = self[name] and self[name]._layout
      if layout and layout.dim == 2 and layout.contiguous and layout.count == shape.count then
         self[name] = tensor.view(self[name], shape)
      end
   end
   return planFor(self, input, g)
end

-- Each input plane has nOutputPlane filters of its own, but the weight lists outputs first.
local function planDepthWise(self, axes, input)
   local g = readDirect(self, axes, input)
   local each, planes = g.outputPlanes, g.inputPlanes
   g.groups, g.outputPlanes = planes, planes * each
   local plan = planFor(self, input, g)
   plan.weight = layouts.transposed(layouts.of(each, planes, g.taps), 1, 2)
   plan.bias = layouts.transposed(layouts.of(each, planes), 1, 2)
   return plan
end

local function stackedSizes(outputs, inputs, kernel)
   return {outputs, inputs, unpack(kernel)}, {outputs}
end

local function matrixSizes(outputs, inputs, kernel)
   return {outputs, inputs * geometry.product(kernel)}, {outputs}
end

local function depthWiseSizes(outputs, inputs, kernel)
   return matrixSizes(outputs, inputs, kernel), {outputs, inputs}
end

local function defineDirect(name, axes, parameterSizes, plan)
   local class, parent = layer.class(name)
   function class:__init(nInputPlane, nOutputPlane, ...)
      parent.__init(self)
      filters.setPlanes(self, nInputPlane, nOutputPlane)
      window.set(self, axes, 'pad', 'previous',
                 window.set(self, axes, 'd', 1, window.set(self, axes, 'k', nil, ...)))
      local kernel = window.list(self, axes, 'k', 1)
      weights.create(self, parameterSizes(nOutputPlane, nInputPlane, kernel))
   end
   function class:__tostring__() return filters.describe(self, axes, '', '') end
   filters.addMethods(class, parent, axes)
   filters.implement(class, window.fields(axes, 'weight', 'groups', 'padding'),
                     function(self, input) return plan(self, axes, input) end)
end

defineDirect('SpatialConvolution', SPATIAL, stackedSizes, planUnflattened)
defineDirect('SpatialConvolutionMM', SPATIAL, matrixSizes, planDirect)
defineDirect('SpatialDepthWiseConvolution', SPATIAL, depthWiseSizes, planDepthWise)
defineDirect('VolumetricConvolution', VOLUMETRIC, stackedSizes, planDirect)

local function defineDilated(name, parentName, axes)
   local class = window.addDilation(axes, 2 + 3 * #axes, layer.class(name, parentName))
   function class:__tostring__()
      return filters.describe(self, axes, '', ', ' .. window.show(self, axes, 'dilation'))
   end
end

defineDilated('SpatialDilatedConvolution', 'SpatialConvolution', SPATIAL)
defineDilated('VolumetricDilatedConvolution', 'VolumetricConvolution', VOLUMETRIC)
