-- Fractional max pooling (Graham, 2014): windows at pseudo-random places, drawn for each plane.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local fractional = require '_ops.nn.fractional'
local indices = require 'nn.spatial.indices'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local positions = require '_ops.nn.positions'
local tensor = require '_tensor'
local torch = require 'torch'
local window = require 'nn.spatial.window'
local concat, format, floor = table.concat, string.format, math.floor
local ipairs, select, unpack = ipairs, select, unpack

local function plan(self, axes, input)
   local batch, planes, sizes = layer.planesOf(self, input, #axes)
   local pool, counts = window.list(self, axes, 'poolSize', 1), {}
   for d, axis in ipairs(axes) do
      local ratio = self['ratio' .. axis]
      counts[d] = ratio and floor(sizes[d] * ratio) or layer.whole(self, 'out' .. axis, 1)
      if counts[d] + pool[d] > sizes[d] then
         checks.fail(self, 'input of size %s is too small for %d windows of poolSize%s = %d',
                     input._layout.shape, counts[d], axis, pool[d])
      end
   end
   return {
      output = layer.resized(input, unpack(window.requireRoom(self, input, counts))),
      samples = layouts.of(batch, planes, #axes), planes = batch * planes,
      sizes = sizes, pool = pool, counts = counts,
   }
end

-- `newRandomPool` is true when the regions are fixed, whatever its name suggests.
local function drawSamples(self, layout, kind)
   local samples = self.randomSamples
   if not (self.newRandomPool and samples and samples._layout.shape == layout.shape) then
      self.randomSamples = tensor.blank(kind, layout):uniform()
   end
   return copy.clone(self.randomSamples, kind)
end

local function forward(self, p, output, input)
   local samples = drawSamples(self, p.samples, input._kind)
   fractional.maxForward(output, indices.prepare(self, p.output), input, samples, p.sizes, p.pool,
                         p.counts)
end

local function backward(self, p, gradInput, gradOutput)
   positions.scatterAdd(gradInput, gradOutput, indices.recall(self, p.output), p.planes)
end

local function setTargets(self, axes, ...)
   local areSizes = true
   for i = 1, #axes do
      areSizes = checks.number(self, select(i, ...), 'an output size or ratio') >= 1 and areSizes
   end
   window.set(self, axes, areSizes and 'out' or 'ratio', nil, ...)
   for _, axis in ipairs(axes) do
      local ratio = self['ratio' .. axis]
      if ratio and not (ratio > 0 and ratio < 1) then
         checks.expected(self, ratio, 'a ratio%s between 0 and 1', axis)
      end
   end
end

local function define(name, axes)
   local class, parent = layer.class(name)
   local fields = {}
   for _, prefix in ipairs{'poolSize', 'out', 'ratio'} do
      for _, axis in ipairs(axes) do fields[#fields + 1] = prefix .. axis end
   end

   function class:__init(...)
      parent.__init(self)
      local arguments = {...}
      window.set(self, axes, 'poolSize', nil, ...)
      window.list(self, axes, 'poolSize', 2)
      setTargets(self, axes, unpack(arguments, #axes + 1, 2 * #axes))
      self.newRandomPool = false
   end

   function class:fixPoolingRegions(fixed)
      self.newRandomPool = fixed ~= false
      return self
   end

   function class:clearState()
      self.indices, self.randomSamples = nil, nil
      return parent.clearState(self)
   end

   function class:empty() self:clearState() end

   function class:__tostring__()
      local sizes = {}
      for i, axis in ipairs(axes.written) do
         sizes[i] = format('%d', self['out' .. axis] or self['ratio' .. axis])
      end
      return format('%s(%s, %s)', torch.type(self), concat(sizes, 'x'),
                    window.show(self, axes, 'poolSize'))
   end

   layer.implement(class, {
      fields = fields, forward = forward, backward = backward,
      plan = function(self, input) return plan(self, axes, input) end,
   })
end

define('SpatialFractionalMaxPooling', window.SPATIAL)
-- Unlike the other volumetric layers, this one has time as its last dimension.
define('VolumetricFractionalMaxPooling', {'H', 'W', 'T', written = {'T', 'W', 'H'}})
