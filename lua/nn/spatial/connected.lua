-- Convolutions with a filter for each row of a connection table.
local checks = require 'nn.checks'
local convolution = require '_ops.nn.convolution'
local copy = require '_ops.copy'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local planes = require '_ops.nn.planes'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local torch = require 'torch'
local weights = require 'nn.spatial.weights'
local window = require 'nn.spatial.window'
local SPATIAL, view = window.SPATIAL, tensor.view
local sqrt, insert, ipairs, unpack = math.sqrt, table.insert, ipairs, unpack

local buffers = {large = scratch(), small = scratch(), filters = scratch()}

local function rowsOf(self, connections)
   if not (tensor.kindOf(connections) and connections:dim() == 2 and connections:size(2) == 2) then
      checks.expected(self, connections, 'a tensor of size Nx2 as the connection table')
   end
   return connections:totable()
end

local function isSequence(list, count)
   for i = 1, count do
      if list[i] ~= i then return false end
   end
   return #list == count
end

-- An index of some of `count` slices; none if it is all of them, in order.
local function indexOf(list, count)
   return not isSequence(list, count) and torch.LongTensor(list)
end

-- The filters read the large planes (the input's, or the output's if transposed) and write the
-- small ones. Those of one large plane, a fan, are an ordinary convolution of that plane alone, and
-- all fans of one width, a sheaf, are the groups of a single convolution.
local function sheavesOf(self, g, transposed, given)
   local fans, counts, rows =
      {}, {self.nInputPlane, self.nOutputPlane}, rowsOf(self, self.connTable)
   local large, small = transposed and 2 or 1, transposed and 1 or 2
   for filter, row in ipairs(rows) do
      for side, plane in ipairs(row) do
         if not (plane >= 1 and plane <= counts[side] and plane % 1 == 0) then
            checks.fail(self, 'row %d of the connection table names plane %.14g; there are %d',
                        filter, plane, counts[side])
         end
      end
      fans[row[large]] = fans[row[large]] or {}
      insert(fans[row[large]], filter)
   end
   local sheaves, byWidth = {}, {}
   for plane = 1, counts[large] do
      local fan = fans[plane]
      if fan and not byWidth[#fan] then
         byWidth[#fan] = {large = {}, small = {}, filters = {}}
         insert(sheaves, byWidth[#fan])
      end
      if fan then
         local sheaf = byWidth[#fan]
         insert(sheaf.large, plane)
         for _, filter in ipairs(fan) do
            insert(sheaf.filters, filter)
            insert(sheaf.small, rows[filter][small])
         end
      end
   end
   counts[1] = given
   for _, sheaf in ipairs(sheaves) do
      sheaf.geometry = geometry.new{
         batch = g.batch, groups = #sheaf.large, inputPlanes = #sheaf.large,
         outputPlanes = #sheaf.small, input = g.input, output = g.output,
         kernel = g.kernel, stride = g.stride, pad = g.pad, dilation = g.dilation,
      }
      sheaf.large, sheaf.small =
         indexOf(sheaf.large, counts[large]), indexOf(sheaf.small, counts[small])
      sheaf.filters = indexOf(sheaf.filters, #rows)
   end
   return sheaves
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
      geometry = g, sheaves = sheavesOf(self, g, transposed, count),
      connections = self.connTable:clone(),
      output = layer.resized(input, self.nOutputPlane, unpack(transposed and g.input or g.output)),
      weight = layouts.of(self.connTable:size(1), g.taps), bias = layouts.of(self.nOutputPlane),
   }
end

local function asPlanes(t, g, area)
   return view(t, layouts.of(g.batch, t._layout.count / (g.batch * area), area))
end

local function room(role, t, dim, index)
   return buffers[role](t._kind, layouts.narrowed(t._layout, dim, index._layout.count).packed)
end

local function pick(role, t, dim, index)
   return index and room(role, t, dim, index):index(t, dim, index) or t
end

-- Calls `visit(sheaf, largePlanes, smallPlanes, filters)` for each sheaf.
local function eachSheaf(plan, large, small, weight, visit)
   local g = plan.geometry
   large, small = asPlanes(large, g, g.inputArea), asPlanes(small, g, g.outputArea)
   for _, sheaf in ipairs(plan.sheaves) do visit(sheaf, large, small, view(weight, plan.weight)) end
end

local function shrink(plan, result, source, weight)
   eachSheaf(plan, source, copy.zero(result), weight, function(sheaf, large, small, filters)
      local isAlone = not sheaf.small and #plan.sheaves == 1
      local terms = isAlone and small or buffers.small(small._kind, layouts.of(
         sheaf.geometry.batch, sheaf.geometry.outputPlanes, sheaf.geometry.outputArea))
      convolution.forward(sheaf.geometry, terms, pick('large', large, 2, sheaf.large),
                          pick('filters', filters, 1, sheaf.filters))
      if sheaf.small then
         small:indexAdd(2, sheaf.small, terms)
      elseif not isAlone then
         small:add(terms)
      end
   end)
end

local function grow(plan, result, source, weight)
   eachSheaf(plan, copy.zero(result), source, weight, function(sheaf, large, small, filters)
      local sums = sheaf.large and room('large', large, 2, sheaf.large) or large
      convolution.backwardData(sheaf.geometry, sums, pick('small', small, 2, sheaf.small),
                               pick('filters', filters, 1, sheaf.filters))
      if sheaf.large then large:indexCopy(2, sheaf.large, sums) end
   end)
end

local function accumulate(plan, input, gradOutput, gradWeight, scale)
   eachSheaf(plan, input, gradOutput, gradWeight, function(sheaf, large, small, filters)
      local sums = pick('filters', filters, 1, sheaf.filters)
      convolution.backwardWeights(sheaf.geometry, sums, pick('large', large, 2, sheaf.large),
                                  pick('small', small, 2, sheaf.small), scale)
      if sheaf.filters then filters:indexCopy(1, sheaf.filters, sums) end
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
