-- Convert: casts its input to the module's type, and rearranges axes that are named by letters,
-- as in nn.Convert('bhwc', 'bchw'). `b` is the batch, `f` all the features, and `t` targets.
local axes = require 'nn.axes'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch'
local prepare, type, view = tensor.prepare, type, tensor.view

local Convert, Container = torch.class('nn.Convert', 'nn.Container')

local ANY = 'b*'

local function withBatch(self, letters)
   if type(letters) ~= 'string' then checks.expected(self, letters, "a shape such as 'bchw'") end
   if not letters:find('b') then letters = 'b' .. letters end
   return letters, (letters:find('b')), letters == ANY and -1 or #letters
end

-- Where each of the output's axes is in the input, if they are the same axes.
local function orderOf(self)
   local from, to, order = self.inputShape, self.outputShape, {}
   for d = 1, #to do
      local letter = to:sub(d, d)
      order[d] = to:find(letter, 1, true) == d and from:find(letter, 1, true)
      if not order[d] then return nil end
   end
   return #from == #to and order or nil
end

function Convert:__init(from, to)
   Container.__init(self)
   self.inputShape, self.inputBatchDim, self.nInputDim = withBatch(self, from or not to and ANY)
   self.outputShape, self.outputBatchDim, self.nOutputDim = withBatch(self, to or self.inputShape)
   if (self.inputShape == ANY) ~= (self.outputShape == ANY) then
      checks.fail(self, 'both shapes must be b*, or neither')
   end
   self.transposition = orderOf(self) and true
end

-- For a batch: the elements to pass on, in order, and the sizes to give them.
local function rearranged(self, layout)
   local from, to, batchDim = self.inputShape, self.outputShape, self.inputBatchDim
   local batch = layout.size[batchDim]
   if self.transposition then
      layout = layouts.permuted(layout, orderOf(self))
      return layout, layout
   elseif to == 'bf' and from ~= 'bt' or to == 'bt' and from == 'b' then
      return layouts.transposed(layout, 1, batchDim), layouts.of(batch, layout.count / batch)
   elseif to == 'b' and #from == 2
      and (from:find('t') or from:find('f') and layout.count == batch) then
      return layouts.without(layout, 3 - batchDim), layouts.of(batch)
   end
   checks.fail(self, 'cannot convert shape %s (%s) to %s', from, layout.shape, to)
end

local function arrangement(self, t)
   local layout = t._layout
   if self.inputShape == ANY then return layout, layout end
   checks.dimensions(self, t, math.max(1, self.nInputDim - 1), self.nInputDim)
   if layout.dim == self.nInputDim then return rearranged(self, layout) end
   local chosen, result = rearranged(self, axes.inserted(layout, self.inputBatchDim, 1, 1))
   return chosen, axes.removed(result, self.outputBatchDim)
end

function Convert:updateOutput(input)
   checks.tensor(self, input)
   local chosen, result = arrangement(self, input)
   -- In a model saved by Torch7, the buffers may still be views of earlier arguments.
   if self.converter then
      self.output, self.gradInput = self.output.new(), self.output.new()
      self.converter, self.modules = nil, {}
   end
   return copy.into(prepare(self.output, result), view(input, chosen))
end

function Convert:updateGradInput(input, gradOutput)
   local gradInput = buffers.like(self, 'gradInput', view(self.output, checks.tensor(self, input)))
   axes.receive(self, view(gradInput, (arrangement(self, gradInput))), gradOutput)
   return gradInput
end
