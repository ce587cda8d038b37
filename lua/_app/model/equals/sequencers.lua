-- The containers of rnn that run a module over time. In training they keep a twin of it from each
-- step, in `history`; in evaluation they keep none, and a backward pass runs the steps again.
local checks = require 'nn.checks'
local memory = require '_app.model.equals.memory'
local nests = require '_app.model.equals.nests'
local nn = require 'nn'
local torch = require 'torch'
local twin = require '_app.model.twin'
local ipairs, select = ipairs, select

-- The layers that move one step with each call of `module`. An inner sequencer has its own time.
local function steppers(module, found)
   if module.takesSteps then found[#found + 1] = module end
   if module.runsSteps then return found end
   for _, child in ipairs(module.modules or {}) do steppers(child, found) end
   return found
end

local function listed(self, sequence)
   if not torch.isTensor(sequence) then
      checks.list(self, sequence)
      return sequence
   end
   checks.dimensions(self, sequence, 2, math.huge)
   local steps = {}
   for t = 1, sequence:size(1) do steps[t] = sequence[t] end
   return steps
end

local function stackedLike(input, steps)
   if not torch.isTensor(input) then return steps end
   -- A layer that takes indices may give no gradient.
   if steps[1]:dim() == 0 then return steps[1] end
   local result = steps[1].new(#steps, unpack(steps[1]:size():totable()))
   for t, step in ipairs(steps) do result[t]:copy(step) end
   return result
end

local function run(self, inputs, keepsHistory)
   local module, outputs = self.modules[1], {}
   for i, layer in ipairs(steppers(module, {})) do layer.state = self.starts[i] or nil end
   self.history = keepsHistory and {} or nil
   for t, input in ipairs(inputs) do
      outputs[t] = nests.clone(module:updateOutput(input))
      if keepsHistory then self.history[t] = {twin(module, input)} end
   end
   return outputs
end

local function forward(self, inputs)
   self.starts = {}
   for i, layer in ipairs(steppers(self.modules[1], {})) do
      self.starts[i] = memory.lasts(self) and layer.state or false
   end
   return run(self, inputs, self.train ~= false)
end

local function backward(self, inputs, gradOutputs)
   if not self.starts then checks.fail(self, 'backward needs a forward pass first') end
   if not self.history then run(self, inputs, true) end
   checks.list(self, gradOutputs, #inputs, #inputs, 'gradOutput')
   local gradients, later = {}, {}
   for t = #inputs, 1, -1 do
      local module, input = unpack(self.history[t])
      local layers = steppers(module, {})
      for i, layer in ipairs(layers) do
         layer.gradState, layer.differentiated = later[i] and later[i].gradBefore, nil
      end
      gradients[t], later = module:updateGradInput(input, gradOutputs[t]), layers
   end
   return gradients
end

local function methodsFor(passes)
   passes.runsSteps = true
   memory.addTo(passes, nn.Container)

   function passes:accGradParameters(_, gradOutput, scale)
      for t, gradient in ipairs(listed(self, gradOutput)) do
         local module, input = unpack(self.history[t])
         module:accGradParameters(input, gradient, scale)
      end
   end

   function passes:forget()
      for _, layer in ipairs(steppers(self.modules[1], {})) do layer:forget() end
   end

   function passes:clearState()
      self.history, self.starts = nil, nil
      return nn.Container.clearState(self)
   end

   return passes
end

local sequencer = {}

function sequencer:updateOutput(input)
   self.output = stackedLike(input, forward(self, listed(self, input)))
   return self.output
end

function sequencer:updateGradInput(input, gradOutput)
   local gradients = backward(self, listed(self, input), listed(self, gradOutput))
   self.gradInput = gradients[1] and stackedLike(input, gradients)
   return self.gradInput
end

local repeater = {}

local function repeated(self, input)
   local inputs = {}
   for t = 1, self.rho do inputs[t] = input end
   return inputs
end

function repeater:updateOutput(input)
   self.output = forward(self, repeated(self, input))
   return self.output
end

function repeater:updateGradInput(input, gradOutput)
   self.gradInput = nil
   for _, gradient in ipairs(backward(self, repeated(self, input), gradOutput)) do
      self.gradInput = nests.sum(gradient, self.gradInput)
   end
   return self.gradInput
end

-- BiSequencerLM predicts each step from those before it and those after it. Its modules are the
-- forward sequencer, the backward one and their merger.

local bothWays = {}

local function slice(list, from, to) return {select(from, unpack(list, 1, to))} end

local function mergerInput(self)
   local ahead, behind = self.modules[1].output, self.modules[2].output
   local padded = slice(behind, 1, #behind)
   padded[#padded + 1] = nests.zeros(behind[1])
   return {{nests.zeros(ahead[1]), unpack(ahead)}, padded}
end

function bothWays:updateOutput(input)
   local length = checks.list(self, input, 2)
   self.modules[1]:updateOutput(slice(input, 1, length - 1))
   self.modules[2]:updateOutput(slice(input, 2, length))
   self.output = self.modules[3]:updateOutput(mergerInput(self))
   return self.output
end

local function sendBack(self, method, input, gradOutput, scale)
   local length, ahead, behind, merger = #input, unpack(self.modules)
   merger[method](merger, mergerInput(self), gradOutput, scale)
   local parts = merger.gradInput
   ahead[method](ahead, slice(input, 1, length - 1), slice(parts[1], 2, length), scale)
   behind[method](behind, slice(input, 2, length), slice(parts[2], 1, length - 1), scale)
   return ahead.gradInput, behind.gradInput
end

function bothWays:updateGradInput(input, gradOutput)
   local ahead, behind = sendBack(self, 'updateGradInput', input, gradOutput)
   self.gradInput = {}
   for t = 1, #input do
      self.gradInput[t] = ahead[t] and nests.sum(ahead[t], behind[t - 1]) or behind[t - 1]
   end
   return self.gradInput
end

function bothWays:accGradParameters(input, gradOutput, scale)
   sendBack(self, 'accGradParameters', input, gradOutput, scale)
end

local function dropBuffers(fields)
   fields.tableoutput, fields.tablegradInput, fields._output = nil, nil, nil
end

local function equal(fields, methods)
   fields.modules = 'children'
   return {origin = 'rnn', parent = 'nn.Container', fields = fields, methods = methods,
           adapt = dropBuffers}
end

return {
   ['nn.Sequencer'] = equal({}, methodsFor(sequencer)),
   ['nn.Repeater'] = equal({rho = 'number'}, methodsFor(repeater)),
   ['nn.BiSequencerLM'] = equal({_fwd = 'module', _bwd = 'module', _merge = 'module'}, bothWays),
}
