-- What the convolution layers share: their maths, given a plan, and their printed form.
local checks = require 'nn.checks'
local convolution = require '_ops.nn.convolution'
local frozen = require '_tensor.frozen'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local planes = require '_ops.nn.planes'
local torch = require 'torch'
local weights = require 'nn.spatial.weights'
local window = require 'nn.spatial.window'
local concat, format = table.concat, string.format

---@class FilterPlan: Plan
---@field geometry Geometry
---@field weight Layout the weight's elements in the kernel's order
---@field bias Layout
---@field transposed? boolean the layer's output is the geometry's input

local filters = {}

local function forward(self, plan, output, input)
   local g, weight = plan.geometry, weights.read(self, 'weight', input, plan.weight)
   local bias = self.bias and weights.read(self, 'bias', input, plan.bias)
   if not plan.transposed then return convolution.forward(g, output, input, weight, bias) end
   convolution.backwardData(g, output, input, weight)
   if bias then planes.addBias(output, bias, g.batch) end
end

local function backward(self, plan, gradInput, gradOutput)
   local apply = plan.transposed and convolution.forward or convolution.backwardData
   local weight = weights.read(self, 'weight', gradOutput, plan.weight)
   apply(plan.geometry, gradInput, gradOutput, weight)
end

local function accumulate(self, plan, input, gradOutput, scale)
   local g, gradWeight = plan.geometry, weights.read(self, 'gradWeight', input, plan.weight)
   frozen.thaw(self.weight) -- it is about to be trained
   weights.accumulate(self, 'gradBias', plan.bias, gradOutput, g.batch, scale)
   if plan.transposed then input, gradOutput = gradOutput, input end
   convolution.backwardWeights(g, gradWeight, input, gradOutput, scale)
   weights.write(self, 'gradWeight', gradWeight, plan.weight)
end

---Makes a class a convolution.
---@param class table
---@param fields string[]
---@param plan fun(self: table, input: Tensor): FilterPlan
function filters.implement(class, fields, plan)
   layer.implement(class, {
      fields = fields, plan = plan, forward = forward, backward = backward, accumulate = accumulate,
   })
end

---@param self table
---@param input Tensor
---@param got integer
---@param wanted integer
function filters.requirePlanes(self, input, got, wanted)
   if got ~= wanted then
      checks.fail(self, 'size mismatch: expected %d input planes, got %d in an input of size %s',
                  wanted, got, input._layout.shape)
   end
end

---The weight, not `nInputPlane`, decides the numbers of planes: programs swap in other weights.
---@param self table
---@param g {kernel: integer[], groups: integer}
---@return integer rows of the weight
---@return integer planes that they read in all
function filters.planesOfWeight(self, g)
   local layout = checks.dimensions(self, self.weight, 2, #g.kernel + 2, 'weight')
   local count = layout.tail.count / geometry.product(g.kernel)
   if count % 1 ~= 0 or layout.length % g.groups ~= 0 then
      checks.fail(self, 'size mismatch: a %s weight does not suit a %s kernel in %d group(s)',
                  layout.shape, concat(g.kernel, 'x'), g.groups)
   end
   return layout.length, count * g.groups
end

---@param self table
---@param nInputPlane integer
---@param nOutputPlane integer
function filters.setPlanes(self, nInputPlane, nOutputPlane)
   self.nInputPlane = checks.number(self, nInputPlane, 'nInputPlane')
   self.nOutputPlane = checks.number(self, nOutputPlane, 'nOutputPlane')
end

---Gives a class `reset`, `noBias`, `clearState` and `type`.
---@param class table
---@param parent table
---@param axes Axes
function filters.addMethods(class, parent, axes)
   class.noBias = weights.noBias
   class.reset = weights.resetter(function(self)
      return self.nInputPlane * geometry.product(window.list(self, axes, 'k', 1))
   end)
   weights.dropColumns(class, parent)
end

---The printed form, such as 'nn.SpatialConvolution(3 -> 8, 5x5, 1,1, 2,2)'.
---@param self table
---@param axes Axes
---@param before string goes in front of the kernel's size
---@param after string goes behind the padding
---@return string
function filters.describe(self, axes, before, after)
   local padding = window.showNonZero(self, axes, 'pad')
   local isStrided = padding ~= '' or window.differs(self, axes, 'd', 1)
   return format('%s(%d -> %d, %s%s%s%s%s)%s', torch.type(self),
                 self.nInputPlane, self.nOutputPlane, before, window.show(self, axes, 'k'),
                 isStrided and ', ' .. window.show(self, axes, 'd') or '', padding, after,
                 (self.bias or axes == window.VOLUMETRIC) and '' or ' without bias')
end

return filters
