-- Layers whose output is the input's own elements under other sizes.
local axes = require 'nn.axes'
local checks = require 'nn.checks'
local layouts = require '_tensor.layout'
local nn = require 'nn.namespace'
local tensor = require '_tensor'
local torch = require 'torch'
local sum = require('_ops.fold')('x', 'x', 'sum')
local concat, remove, type = table.concat, table.remove, type
local prepend, set, view = layouts.prepend, tensor.set, tensor.view

local Module = torch.getmetatable('nn.Module')

local function show(self, field, source)
   self[field] = set(self[field] or source.new(), source)
   return self[field]
end

local function checkInput(self, input)
   if self.output then checks.typed(self, input, self.output) end
   return checks.dimensions(self, input, 1, math.huge)
end

local function reshapeGradient(self, input, gradOutput)
   checks.tensor(self, input)
   checks.matching(self, gradOutput, input, 'gradOutput')
   if self.gradInput then checks.typed(self, gradOutput, self.gradInput, 'gradOutput') end
   return show(self, 'gradInput', axes.reshaped(self, gradOutput, input._layout, '_gradOutput'))
end

local function clearState(self)
   nn.utils.clear(self, '_input', '_gradOutput')
   return Module.clearState(self)
end

local function define(name)
   local class = torch.class('nn.' .. name, 'nn.Module')
   class.updateGradInput, class.clearState = reshapeGradient, clearState
   return class
end

-- `layoutFor(self, layout)` gives the output's sizes.
local function defineReshaper(name, layoutFor)
   local class = define(name)
   function class:updateOutput(input)
      local layout = layoutFor(self, checkInput(self, input))
      return show(self, 'output', axes.reshaped(self, input, layout, '_input'))
   end
   return class
end

local function setNumInputDims(self, count)
   self.numInputDims = count
   return self
end

local function sizesFrom(self, list)
   if #list == 1 and torch.type(list[1]) == 'torch.LongStorage' then return list[1] end
   for d = 1, #list do checks.number(self, tonumber(list[d]) or list[d], 'a size') end
   return torch.LongStorage(list)
end

local function mismatch(self, from)
   checks.fail(self, 'size mismatch: input view (%s) and desired view (%s) do not match',
               from.shape, concat(self.size:totable(), 'x'))
end

-- `self.size`, after a batch dimension if there is one, and with -1 taking what is left over.
local function fitted(self, from, batch, known)
   local sizes, layout = self.size, layouts.POINT
   for d = sizes:size(), 1, -1 do
      local size = sizes[d]
      if size == -1 then size = from.count / (batch or 1) / known end
      if size < 1 or size % 1 ~= 0 then mismatch(self, from) end
      layout = prepend(size, layout.count, layout)
   end
   if batch then layout = prepend(batch, layout.count, layout) end
   if layout.count ~= from.count or layout.dim == 0 then mismatch(self, from) end
   return layout
end

local Reshape = defineReshaper('Reshape', function(self, from)
   local batched = self.batchMode
   if batched == nil then batched = from.count ~= self.nelement or from.length == 1 end
   return fitted(self, from, batched and from.length or nil, -self.nelement)
end)

function Reshape:__init(...)
   Module.__init(self)
   local list = {...}
   if type(list[#list]) == 'boolean' then self.batchMode = remove(list) end
   local sizes = sizesFrom(self, list):totable()
   self.size, self.batchsize = torch.LongStorage(sizes), torch.LongStorage(#sizes + 1)
   self.nelement = 1
   for d = 1, #sizes do
      self.nelement, self.batchsize[d + 1] = self.nelement * sizes[d], sizes[d]
   end
end

function Reshape:__tostring__()
   return torch.type(self) .. '(' .. concat(self.size:totable(), 'x') .. ')'
end

local function infers(sizes)
   for d = 1, sizes:size() do
      if sizes[d] == -1 then return true end
   end
   return false
end

local View = defineReshaper('View', function(self, from)
   local sample, sampleDims = from, self.numInputDims or from.dim
   while sample.dim > sampleDims do sample = sample.tail end
   if sample.count % self.numElements ~= 0 then mismatch(self, from) end
   local batch = from.count / (infers(self.size) and sample.count or self.numElements)
   local batched = batch > 1 or from.dim > sampleDims
   return fitted(self, from, batched and batch or nil, self.numElements)
end)

function View:__init(...)
   Module.__init(self)
   self:resetSize(...)
end

function View:resetSize(...)
   local sizes, known, unknown = sizesFrom(self, {...}), 1, 0
   for d = 1, sizes:size() do
      if sizes[d] >= 0 then known = known * sizes[d] else unknown = unknown - sizes[d] end
   end
   if unknown > 1 then
      checks.fail(self, 'sizes should be positive, except that one may be -1; got (%s)',
                  concat(sizes:totable(), ', '))
   end
   self.size, self.numElements = sizes, known
   return self
end

View.setNumInputDims = setNumInputDims

function View:__tostring__()
   return torch.type(self) .. '(' .. concat(self.size:totable(), ', ') .. ')'
end

local Collapse = defineReshaper('Collapse', function(self, from)
   if from.dim <= checks.given(self, 'nInputDim') then return layouts.of(from.count) end
   return layouts.of(from.length, from.tail.count)
end)

function Collapse:__init(sampleDims)
   Module.__init(self)
   self.nInputDim = sampleDims and checks.integer(self, sampleDims, 'nInputDim', 0)
end

local Contiguous = define('Contiguous')

local function packed(self, field, t, buffer, role)
   local layout = checks.typed(self, t, self[field], role)
   return set(self[field], layout.contiguous and t or axes.reshaped(self, t, layout, buffer))
end

function Contiguous:updateOutput(input) return packed(self, 'output', input, '_input') end

function Contiguous:updateGradInput(_, gradOutput)
   return packed(self, 'gradInput', gradOutput, '_gradOutput', 'gradOutput')
end

local Squeeze = define('Squeeze')
Squeeze.setNumInputDims = setNumInputDims

function Squeeze:__init(dim, sampleDims)
   Module.__init(self)
   self.dim, self.numInputDims = dim and checks.integer(self, dim, 'the dimension', 1), sampleDims
end

function Squeeze:updateOutput(input)
   local layout = checkInput(self, input)
   local first, last = self.numInputDims == layout.dim - 1 and 2 or 1, layout.dim
   if self.dim then
      first = axes.resolve(self, input, self.dim, self.numInputDims)
      last = first
   end
   for d = last, first, -1 do
      if layout.size[d] == 1 then layout = axes.removed(layout, d) end
   end
   return show(self, 'output', view(input, layout))
end

local Unsqueeze = define('Unsqueeze')
Unsqueeze.setNumInputDims = setNumInputDims

function Unsqueeze:__init(position, sampleDims)
   Module.__init(self)
   self.pos, self.numInputDims = checks.integer(self, position, 'the position'), sampleDims
end

-- Without `numInputDims`, the first input decides it for good, as in Torch7.
function Unsqueeze:_getActualPosition(input)
   local sampleDims = self.numInputDims or input:dim()
   local batchDims = checks.dimensions(self, input, sampleDims, math.huge).dim - sampleDims
   if self.pos + batchDims < 1 or self.pos > sampleDims + 1 then
      checks.fail(self, 'position %d is out of range for samples of %d dimensions',
                  self.pos, sampleDims)
   end
   self.numInputDims = sampleDims
   return self.pos + batchDims
end

function Unsqueeze:updateOutput(input)
   local layout = axes.inserted(checkInput(self, input), self:_getActualPosition(input), 1, 1)
   return show(self, 'output', view(input, layout))
end

function Unsqueeze:__tostring__() return torch.type(self) .. '(dim ' .. self.pos .. ')' end

local Replicate = define('Replicate')

function Replicate:__init(count, dim, sampleDims)
   Module.__init(self)
   self.nfeatures = count and checks.amount(self, count, 'the number of copies', 1)
   self.dim, self.ndim = checks.integer(self, dim or 1, 'the dimension', 1), sampleDims
end

local function replicated(self, input)
   local layout = checkInput(self, input)
   local dim = (self.dim or 1) + (self.ndim and layout.dim > self.ndim and 1 or 0)
   if dim > layout.dim + 1 then
      checks.expected(self, input, 'enough dimensions to replicate along dimension %d', dim)
   end
   return axes.inserted(layout, dim, checks.given(self, 'nfeatures'), 0), dim
end

function Replicate:updateOutput(input)
   return show(self, 'output', view(input, (replicated(self, input))))
end

function Replicate:updateGradInput(input, gradOutput)
   local layout, dim = replicated(self, input)
   axes.checkCuttable(self, gradOutput, layout, dim)
   local copies = layouts.movedLast(checks.typed(self, gradOutput, input, 'gradOutput'), dim)
   sum(tensor.prepare(self.gradInput, input._layout), view(gradOutput, copies))
   return self.gradInput
end
