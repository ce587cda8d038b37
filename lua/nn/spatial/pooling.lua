-- Max pooling, max unpooling and average pooling over a sliding window.
local checks = require 'nn.checks'
local geometry = require '_tensor.geometry'
local indices = require 'nn.spatial.indices'
local layer = require 'nn.spatial.layer'
local nn = require 'nn.namespace'
local offsets = require '_ops.nn.offsets'
local pooling = require '_ops.nn.pooling'
local positions = require '_ops.nn.positions'
local torch = require 'torch'
local window = require 'nn.spatial.window'
local SPATIAL, VOLUMETRIC = window.SPATIAL, window.VOLUMETRIC
local format, ipairs, unpack, tostring = string.format, ipairs, unpack, tostring

local EXTENTS = {T = 'time', H = 'height', W = 'width'}

-- It keeps a last window, and counts with a padding such as 0.5, which its kernel truncates.
local function countAsCudnn(self, axes, g)
   g.keepsLast, g.countedPad = true, {}
   for d, axis in ipairs(axes) do g.countedPad[d] = tonumber(self['pad' .. axis]) or 0 end
end

local function slideOver(self, axes, input, g)
   for d, axis in ipairs(axes) do
      if 2 * g.pad[d] > g.kernel[d] then
         checks.fail(self, 'pad%s is %d; it must be at most half of k%s, which is %d',
                     axis, g.pad[d], axis, g.kernel[d])
      end
   end
   if self.keepsLastWindow then countAsCudnn(self, axes, g) end
   g = window.slide(self, input, g, self.ceil_mode ~= 0 and self.ceil_mode)
   return {geometry = g, output = layer.resized(input, unpack(g.output))}
end

local function planner(axes)
   return function(self, input)
      local g = window.read(self, axes)
      g.batch, g.inputPlanes, g.input = layer.planesOf(self, input, #axes)
      return slideOver(self, axes, input, g)
   end
end

local function describe(self, axes, last)
   return format('%s(%s, %s%s%s)', torch.type(self), window.show(self, axes, 'k'),
                 window.show(self, axes, 'd'), window.showNonZero(self, axes, 'pad'), last)
end

local function setter(field, value)
   return function(self)
      self[field] = value
      return self
   end
end

local function addRounding(class)
   class.ceil, class.floor = setter('ceil_mode', true), setter('ceil_mode', false)
end

local function recallPositions(self, g, layout)
   local held = indices.recall(self, layout)
   return g.rank == 2 and held or offsets.decode(g, held)
end

local function defineMax(name, axes)
   local class, parent = layer.class(name)
   local extents = {}
   for d, axis in ipairs(axes) do extents[d] = 'i' .. EXTENTS[axis] end
   function class:__init(...)
      parent.__init(self)
      window.set(self, axes, 'pad', 0,
                 window.set(self, axes, 'd', 'kernel', window.set(self, axes, 'k', false, ...)))
      self.ceil_mode, self.indices = false, torch.LongTensor()
   end
   function class:__tostring__() return describe(self, axes, '') end
   addRounding(class)
   indices.addClearing(class, parent)
   layer.implement(class, {
      fields = window.fields(axes, 'ceil_mode', 'keepsLastWindow'), plan = planner(axes),
      forward = function(self, plan, output, input)
         local g, found = plan.geometry, indices.prepare(self, plan.output)
         for d = 1, g.rank do self[extents[d]] = g.input[d] end
         local search = g.rank == 2 and pooling.maxForward or offsets.maxForward
         search(g, output, found, input)
      end,
      backward = function(self, plan, gradInput, gradOutput)
         local g = plan.geometry
         pooling.maxBackward(g, gradInput, gradOutput, recallPositions(self, g, plan.output))
      end,
   })
   return class
end

defineMax('SpatialMaxPooling', SPATIAL)
-- Torch7 takes a saved module of an earlier version to have no `ceil_mode`.
defineMax('VolumetricMaxPooling', VOLUMETRIC).__version = 2

local function defineDilated(name, parentName, axes)
   window.addDilation(axes, 3 * #axes, layer.class(name, parentName)).__tostring__ = function(self)
      return describe(self, axes, ', ' .. window.show(self, axes, 'dilation'))
   end
end

defineDilated('SpatialDilatedMaxPooling', 'SpatialMaxPooling', SPATIAL)
defineDilated('VolumetricDilatedMaxPooling', 'VolumetricMaxPooling', VOLUMETRIC)

local function planUnpooling(self, axes, input)
   local pool = self.pooling
   local g, sizes = window.read(pool, axes), {}
   g.batch, g.inputPlanes, g.output = layer.planesOf(self, input, #axes)
   for d, axis in ipairs(axes) do
      sizes[d] = self['o' .. EXTENTS[axis]]
      if not sizes[d] then checks.fail(self, 'its pooling module has not run yet') end
   end
   g.input = sizes
   return {geometry = geometry.new(g), output = layer.resized(input, unpack(sizes))}
end

local function defineUnpooling(name, poolingName, axes, mirrored)
   local class, parent = layer.class(name)
   function class:__init(pool)
      parent.__init(self)
      if torch.type(pool) ~= poolingName then checks.expected(self, pool, 'a %s', poolingName) end
      if window.show(pool, axes, 'k'):gsub('x', ',') ~= window.show(pool, axes, 'd') then
         checks.fail(self, 'the kernel and the stride of %s must be equal', tostring(pool))
      end
      self.pooling = pool
   end
   function class:setParams()
      local pool = self.pooling
      for _, axis in ipairs(axes) do self['o' .. EXTENTS[axis]] = pool['i' .. EXTENTS[axis]] end
      for _, field in ipairs(mirrored) do self[field] = pool[field] end
   end
   function class:empty() self:clearState() end
   function class:__tostring__()
      return format('nn.%s associated to %s', name, tostring(self.pooling))
   end
   local function mover(move, isForward)
      return function(self, plan, target, source)
         local g, pooled = plan.geometry, isForward and source or target
         move(target, source, recallPositions(self, g, pooled._layout), g.batch * g.inputPlanes)
      end
   end
   layer.implement(class, {
      fields = {'otime', 'oheight', 'owidth'},
      plan = function(self, input) return planUnpooling(self, axes, input) end,
      forward = mover(positions.scatter, true), backward = mover(positions.gather, false),
   })
   for _, method in ipairs{'updateOutput', 'updateGradInput'} do
      local run = class[method]
      class[method] = function(self, input, gradOutput)
         self:setParams()
         return run(self, input, gradOutput)
      end
   end
end

defineUnpooling('SpatialMaxUnpooling', 'nn.SpatialMaxPooling', SPATIAL, {'indices'})
defineUnpooling('VolumetricMaxUnpooling', 'nn.VolumetricMaxPooling', VOLUMETRIC,
                {'indices', 'dT', 'dH', 'dW', 'padT', 'padH', 'padW'})

-- Spatial models from before the field `divide` expect sums.
local function undoDivision(self, g, result)
   if g.rank == 2 and not self.divide then result:mul(g.taps) end
end

-- Torch7 hands its flags to C, where 0 is false too.
local function countsPadding(self)
   return self.count_include_pad ~= false and self.count_include_pad ~= 0
end

local function defineAverage(name, axes)
   local class = layer.class(name)
   function class:__tostring__() return describe(self, axes, '') end
   layer.implement(class, {
      fields = window.fields(axes, 'ceil_mode', 'keepsLastWindow'), plan = planner(axes),
      forward = function(self, plan, output, input)
         pooling.averageForward(plan.geometry, output, input, countsPadding(self))
         undoDivision(self, plan.geometry, output)
      end,
      backward = function(self, plan, gradInput, gradOutput)
         pooling.averageBackward(plan.geometry, gradInput, gradOutput, countsPadding(self))
         undoDivision(self, plan.geometry, gradInput)
      end,
   })
   return class
end

local SpatialAverage = defineAverage('SpatialAveragePooling', SPATIAL)
addRounding(SpatialAverage)
SpatialAverage.setCountIncludePad = setter('count_include_pad', true)
SpatialAverage.setCountExcludePad = setter('count_include_pad', false)

function SpatialAverage:__init(...)
   nn.Module.__init(self)
   window.set(self, SPATIAL, 'pad', 0,
              window.set(self, SPATIAL, 'd', 1, window.set(self, SPATIAL, 'k', false, ...)))
   self.ceil_mode, self.count_include_pad, self.divide = false, true, true
end

local VolumetricAverage = defineAverage('VolumetricAveragePooling', VOLUMETRIC)

function VolumetricAverage:__init(...)
   nn.Module.__init(self)
   window.set(self, VOLUMETRIC, 'd', 'kernel', window.set(self, VOLUMETRIC, 'k', false, ...))
end

function VolumetricAverage:empty() return self:clearState() end
