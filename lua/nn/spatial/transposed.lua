-- Transposed ("full") convolutions: the adjoint of a convolution from the output to the input.
local checks = require 'nn.checks'
local filters = require 'nn.spatial.filters'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch'
local weights = require 'nn.spatial.weights'
local window = require 'nn.spatial.window'
local ipairs, unpack = ipairs, unpack

local function adjustments(self, axes)
   local extra, stride = window.list(self, axes, 'adj', 0, 0), window.list(self, axes, 'd', 1)
   for d, axis in ipairs(axes) do
      if extra[d] >= stride[d] then
         checks.fail(self, 'adj%s is %d; it must be smaller than the stride d%s, which is %d',
                     axis, extra[d], axis, stride[d])
      end
   end
   return extra
end

-- For each module, the layout of the second tensor of its latest input, if that was a table.
local targets = setmetatable({}, {__mode = 'k'})

local function targetOf(self) return targets[self] end

local function plan(self, axes, input)
   local g, extra, target = window.read(self, axes, true), adjustments(self, axes), targets[self]
   g.groups, g.input = layer.whole(self, 'groups', 1, 1), {}
   g.batch, g.outputPlanes, g.output = layer.planesOf(self, input, #axes)
   local rows, planes = filters.planesOfWeight(self, g)
   filters.requirePlanes(self, input, g.outputPlanes, rows)
   for d, size in ipairs(g.output) do
      local overhang = geometry.span(g, d) - 2 * g.pad[d]
      if target then extra[d] = (target.size[target.dim - #axes + d] - overhang) % g.stride[d] end
      g.input[d] = (size - 1) * g.stride[d] + overhang + extra[d]
   end
   g.inputPlanes = planes
   return {
      output = layer.resized(input, planes, unpack(window.requireRoom(self, input, g.input))),
      geometry = geometry.new(g), transposed = true,
      weight = self.weight._layout.packed, bias = layouts.of(planes),
   }
end

-- The input may be {input, target}: the output is then adjusted towards the target's size.
local function acceptTargets(class, axes)
   local updateOutput, updateGradInput = class.updateOutput, class.updateGradInput
   local accGradParameters = class.accGradParameters

   local function split(self, input)
      self:backCompatibility()
      targets[self] = nil
      if torch.type(input) ~= 'table' then return input end
      checks.list(self, input, 2)
      targets[self] = checks.dimensions(self, input[2], #axes, math.huge, 'the target size')
      return input[1], input[2]
   end

   function class:updateOutput(input) return updateOutput(self, (split(self, input))) end

   function class:accGradParameters(input, gradOutput, scale)
      accGradParameters(self, split(self, input), gradOutput, scale)
   end

   function class:updateGradInput(input, gradOutput)
      local first, target = split(self, input)
      if torch.type(self.gradInput) == 'table' then
         self.gradInput = self.gradInput[1] or self.weight.new()
      end
      if updateGradInput(self, first, gradOutput) and target then
         local zero = tensor.new(target._kind, layouts.of(1))
         local everywhere = layouts.new(target._layout.size, {0, 0, 0, 0, 0})
         self.gradInput = {self.gradInput, tensor.view(zero, everywhere)}
      end
      return self.gradInput
   end
end

local function define(name, axes, buffers)
   local class, parent = layer.class(name)
   function class:__init(nInputPlane, nOutputPlane, ...)
      parent.__init(self)
      filters.setPlanes(self, nInputPlane, nOutputPlane)
      window.set(self, axes, 'adj', 0, window.set(self, axes, 'pad', 0,
                 window.set(self, axes, 'd', 1, window.set(self, axes, 'k', nil, ...))))
      adjustments(self, axes)
      for _, buffer in ipairs(buffers) do self[buffer] = torch.Tensor() end
      weights.create(self, {nInputPlane, nOutputPlane, unpack(window.list(self, axes, 'k', 1))},
                     {nOutputPlane})
   end
   function class:__tostring__()
      return filters.describe(self, axes, '', window.showNonZero(self, axes, 'adj'))
   end
   filters.addMethods(class, parent, axes)
   local fields = window.fields(axes, 'weight', 'groups', 'adjT', 'adjH', 'adjW', targetOf)
   filters.implement(class, fields, function(self, input) return plan(self, axes, input) end)
   acceptTargets(class, axes)
   return class
end

-- The buffers are unused here, but Torch7 needs them in a saved module.
local Spatial = define('SpatialFullConvolution', window.SPATIAL, {'ones'})
local Volumetric = define('VolumetricFullConvolution', window.VOLUMETRIC,
                          {'ones', 'finput', 'fgradInput'})

function Spatial:backCompatibility()
   self.adjW, self.adjH = self.adjW or 0, self.adjH or 0
end

-- Models from before `adjW` list the output planes first, and call the padding pT, pW and pH.
function Volumetric:backCompatibility()
   if self.adjW then return end
   self.weight = self.weight:transpose(1, 2):contiguous()
   self.gradWeight = self.gradWeight and self.gradWeight:transpose(1, 2):contiguous()
   for _, axis in ipairs(window.VOLUMETRIC) do
      self['pad' .. axis], self['adj' .. axis] = self['pad' .. axis] or self['p' .. axis], 0
   end
end
