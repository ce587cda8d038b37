-- Convolutions with a filter for each row of a connection table.
local checks = require 'nn.checks'
local convolution = require '_ops.nn.convolution'
local copy = require '_ops.copy'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local planes = require '_ops.nn.planes'
local tensor = require '_tensor'
local torch = require 'torch'
local weights = require 'nn.spatial.weights'
local window = require 'nn.spatial.window'
local SPATIAL, view = window.SPATIAL, tensor.view
local sqrt, ipairs, unpack = math.sqrt, ipairs, unpack

local function rowsOf(self, connections)
   if not (tensor.kindOf(connections) and connections:dim() == 2 and connections:size(2) == 2) then
      checks.expected(self, connections, 'a tensor of size Nx2 as the connection table')
   end
   return connections:totable()
end

-- The filters read the large planes (the input's, or the output's if transposed) and write the
-- small ones. Those of one large plane, a fan, are an ordinary convolution of that plane alone.
local function fansOf(self, g, transposed)
   local fans, byPlane, counts = {}, {}, {self.nInputPlane, self.nOutputPlane}
   for filter, row in ipairs(rowsOf(self, self.connTable)) do
      for side, plane in ipairs(row) do
         if not (plane >= 1 and plane <= counts[side] and plane % 1 == 0) then
            checks.fail(self, 'row %d of the connection table names plane %.14g; there are %d',
                        filter, plane, counts[side])
         end
      end
      local large, small = row[transposed and 2 or 1], row[transposed and 1 or 2]
      if not byPlane[large] then
         byPlane[large] = {plane = large, filters = {}, targets = {}}
         fans[#fans + 1] = byPlane[large]
      end
      local fan = byPlane[large]
      fan.filters[#fan.filters + 1], fan.targets[#fan.targets + 1] = filter, small
   end
   for _, fan in ipairs(fans) do
      fan.geometry = geometry.new{
         batch = g.batch, inputPlanes = 1, outputPlanes = #fan.filters,
         input = g.input, output = g.output,
         kernel = g.kernel, stride = g.stride, pad = g.pad, dilation = g.dilation,
      }
      fan.filters, fan.targets = torch.LongTensor(fan.filters), torch.LongTensor(fan.targets)
   end
   return fans
end

local function planFor(self, input, transposed)
   local g = window.read(self, SPATIAL)
   local batch, count, sizes = layer.planesOf(self, input, 2)
   if count < self.nInputPlane then
      checks.fail(self, 'size mismatch: expected at least %d input planes, got an input of size %s',
                  self.nInputPlane, input._layout.shape)
   end
   g.batch, g.inputPlanes, g.input = batch, 1, sizes
   if transposed then
      g.input = {}
      for d, size in ipairs(sizes) do g.input[d] = (size - 1) * g.stride[d] + g.kernel[d] end
   end
   g = window.slide(self, input, g)
   return {
      geometry = g, fans = fansOf(self, g, transposed), connections = self.connTable:clone(),
      output = layer.resized(input, self.nOutputPlane, unpack(transposed and g.input or g.output)),
      weight = layouts.of(self.connTable:size(1), g.taps), bias = layouts.of(self.nOutputPlane),
   }
end

local function asPlanes(t, g, area)
   return view(t, layouts.of(g.batch, t._layout.count / (g.batch * area), area))
end

-- Calls `visit(fan, largePlane, smallPlanes, filters)` for each fan.
local function eachFan(plan, large, small, weight, visit)
   local g = plan.geometry
   large, small = asPlanes(large, g, g.inputArea), asPlanes(small, g, g.outputArea)
   for _, fan in ipairs(plan.fans) do
      visit(fan, large:select(2, fan.plane), small, view(weight, plan.weight))
   end
end

local function shrink(plan, result, source, weight)
   eachFan(plan, source, copy.zero(result), weight, function(fan, plane, small, filters)
      local g = fan.geometry
      local terms = tensor.blank(plane._kind, layouts.of(g.batch, g.outputPlanes, g.outputArea))
      convolution.forward(g, terms, copy.contiguous(plane), filters:index(1, fan.filters))
      small:indexAdd(2, fan.targets, terms)
   end)
end

local function grow(plan, result, source, weight)
   eachFan(plan, copy.zero(result), source, weight, function(fan, plane, small, filters)
      local sum = tensor.blank(plane._kind, plane._layout)
      convolution.backwardData(fan.geometry, sum, small:index(2, fan.targets),
                               filters:index(1, fan.filters))
      copy.into(plane, sum)
   end)
end

local function accumulate(plan, large, small, gradWeight, scale)
   eachFan(plan, large, small, gradWeight, function(fan, plane, smallPlanes, filters)
      local sums = filters:index(1, fan.filters)
      convolution.backwardWeights(fan.geometry, sums, copy.contiguous(plane),
                                  smallPlanes:index(2, fan.targets), scale)
      filters:indexCopy(1, fan.filters, sums)
   end)
end

local function reset(self, deviation, singly)
   if deviation then
      weights.draw(self.weight, deviation * sqrt(3), singly)
      weights.draw(self.bias, deviation * sqrt(3), singly)
      return
   end
   local rows, fanIn = rowsOf(self, self.connTable), {}
   for _, row in ipairs(rows) do fanIn[row[2]] = (fanIn[row[2]] or 0) + 1 end
   local function bound(plane) return 1 / sqrt(self.kW * self.kH * (fanIn[plane] or 1)) end
   for filter, row in ipairs(rows) do weights.draw(self.weight[filter], bound(row[2]), singly) end
   for plane = 1, self.nOutputPlane do
      self.bias[plane] = torch.uniform(-bound(plane), bound(plane))
   end
end

local function define(name, transposed)
   local class, parent = layer.class(name)
   local forward, backward = shrink, grow
   if transposed then forward, backward = grow, shrink end

   function class:__init(connections, ...)
      parent.__init(self)
      local count = #rowsOf(self, connections)
      window.set(self, SPATIAL, 'd', 1, window.set(self, SPATIAL, 'k', nil, ...))
      self.connTable = connections
      self.nInputPlane, self.nOutputPlane = unpack(connections:max(1)[1]:totable())
      weights.create(self, {count, self.kH, self.kW}, {self.nOutputPlane})
   end

   function class:reset(deviation) reset(self, deviation, transposed) end

   layer.implement(class, {
      fields = window.fields(SPATIAL, 'nInputPlane', 'nOutputPlane'),
      plan = function(self, input) return planFor(self, input, transposed) end,
      isStale = function(self, plan)
         local connections = plan.connections
         return connections._kind ~= self.connTable._kind or not connections:equal(self.connTable)
      end,
      forward = function(self, plan, output, input)
         local bias = weights.read(self, 'bias', input, plan.bias)
         forward(plan, output, input, weights.read(self, 'weight', input, plan.weight))
         planes.addBias(output, bias, plan.geometry.batch)
      end,
      backward = function(self, plan, gradInput, gradOutput)
         backward(plan, gradInput, gradOutput, weights.read(self, 'weight', gradInput, plan.weight))
      end,
      accumulate = function(self, plan, input, gradOutput, scale)
         local gradWeight = weights.read(self, 'gradWeight', input, plan.weight)
         weights.accumulate(self, 'gradBias', plan.bias, gradOutput, plan.geometry.batch, scale)
         if transposed then input, gradOutput = gradOutput, input end
         accumulate(plan, input, gradOutput, gradWeight, scale)
         weights.write(self, 'gradWeight', gradWeight, plan.weight)
      end,
   })
   return class
end

local Map = define('SpatialConvolutionMap', false)
define('SpatialFullConvolutionMap', true)

function Map:decayParameters(decay)
   self.weight:mul(1 - decay)
   self.bias:mul(1 - decay)
end
