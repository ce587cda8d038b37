-- The layers of rnn that take one time step in each call. The file holds the step as a network,
-- which these only feed its own last results.
--
-- `state` is what the next step starts from, and `before` what the last one did. For the backward
-- pass, a sequencer sets `gradState` to the `gradBefore` of the following step.
local checks = require 'nn.checks'
local nests = require '_app.model.equals.nests'
local nn = require 'nn'
local torch = require 'torch'
local ipairs, type = ipairs, type

local function zerosOf(size, like, batch)
   if type(size) == 'number' then size = {size} end
   if torch.isStorage(size) then size = size:totable() end
   if type(size[1]) == 'number' then
      return (batch and like.new(batch, unpack(size)) or like.new(unpack(size))):zero()
   end
   local nest = {}
   for i, inner in ipairs(size) do nest[i] = zerosOf(inner, like, batch) end
   return nest
end

local function start(self, input)
   local first, dims = nests.first(input), self.nInputDim or 1
   local isBatch = checks.dimensions(self, first, dims, dims + 1).dim > dims
   local like = (self:parameters() or {})[1] or first
   return zerosOf(self.outputSize, like, isBatch and first:size(1))
end

-- How each kind calls its step: `pack` gives the module and its input, `output` picks from its
-- results, and `widen` makes a gradOutput the gradient of all of them.

local function itself(value) return value end

local withCell = {
   start = function(self, input) return {start(self, input), start(self, input)} end,
   pack = function(self, input, state) return self.modules[1], {input, state[1], state[2]} end,
   output = function(results) return results[1] end,
   widen = function(gradOutput) return {gradOutput, nests.zeros(gradOutput)} end,
   gradBefore = function(gradients) return {gradients[2], gradients[3]} end,
}

local withOutput = {
   start = start, output = itself, widen = itself,
   pack = function(self, input, state) return self.modules[1], {input, state} end,
   gradBefore = function(gradients) return gradients[2] end,
}

-- nn.Recurrent has a network of its own for the first step.
local withFirstStep = setmetatable({
   start = function() return nil end,
   pack = function(self, input, state)
      if not state then return self.initialModule, input end
      return self.recurrentModule, {input, state}
   end,
}, {__index = withOutput})

local function methodsFor(kind)
   local methods = {takesSteps = true}

   function methods:updateOutput(input)
      self.before, self.continues = self.state or kind.start(self, input), self.state ~= nil
      local step, given = kind.pack(self, input, self.before)
      self.state, self.gradState = nests.clone(step:updateOutput(given)), nil
      self.output, self.differentiated = nests.clone(kind.output(self.state)), nil
      return self.output
   end

   function methods:updateGradInput(input, gradOutput)
      if self.differentiated and self.continues then
         checks.fail(self, 'outside a Sequencer, backward goes through the last step only; '
            .. 'load the source of rnn to go further')
      end
      local step, given = kind.pack(self, input, self.before)
      self.gradResults = nests.sum(kind.widen(gradOutput), self.gradState)
      local gradients = step:updateGradInput(given, self.gradResults)
      self.gradInput = self.before and gradients[1] or gradients
      self.gradBefore, self.differentiated = self.before and kind.gradBefore(gradients), true
      return self.gradInput
   end

   function methods:accGradParameters(input, _, scale)
      local step, given = kind.pack(self, input, self.before)
      step:accGradParameters(given, self.gradResults, scale)
   end

   function methods:forget() self.state = nil end

   function methods:clearState()
      self.state, self.before = nil, nil
      self.gradState, self.gradBefore, self.gradResults = nil, nil, nil
      return nn.Container.clearState(self)
   end

   return methods
end

-- The originals keep a clone of the step, and its results, for each time.
local HISTORY = {
   'sharedClones', 'step', 'outputs', 'cells', 'cell', 'inputs', 'gradInputs', 'gradOutputs',
   '_gradOutputs', 'gradCells', 'gradPrevOutput', 'zeroTensor',
}

local function takeOver(fields)
   local last = (tonumber(fields.step) or 1) - 1
   local h, c = (fields.outputs or {})[last], (fields.cells or {})[last]
   if h and nests.first(h):dim() > 0 then fields.state = nests.clone(c and {h, c} or h) end
   for _, name in ipairs(HISTORY) do fields[name] = nil end
end

local function equal(kind, fields, methods)
   fields.recurrentModule, fields.modules = 'module', 'children'
   return {origin = 'rnn', parent = 'nn.Container', fields = fields, adapt = takeOver,
           methods = methods or methodsFor(kind)}
end

-- Its `modules` are the parts of its two steps, and the first step has clones of them.
local recurrent = methodsFor(withFirstStep)
for _, name in ipairs{'training', 'evaluate', 'clearState'} do
   local inherited = recurrent[name] or nn.Container[name]
   recurrent[name] = function(self)
      self.initialModule[name](self.initialModule)
      self.recurrentModule[name](self.recurrentModule)
      return inherited(self)
   end
end

return {
   ['nn.LSTM'] = equal(withCell, {inputSize = 'number', outputSize = 'number'}),
   ['nn.FastLSTM'] = equal(withCell, {inputSize = 'number', outputSize = 'number'}),
   ['nn.GRU'] = equal(withOutput, {inputSize = 'number', outputSize = 'number'}),
   ['nn.Recurrence'] = equal(withOutput, {nInputDim = 'number'}),
   ['nn.Recurrent'] = equal(withFirstStep, {initialModule = 'module'}, recurrent),
   -- It only gave each time a clone of its module, which our sequencers do themselves.
   ['nn.Recursor'] = {
      origin = 'rnn', parent = 'nn.Decorator', fields = {modules = 'children'},
      adapt = function(fields)
         fields.outputs = nil
         takeOver(fields)
      end,
   },
}
