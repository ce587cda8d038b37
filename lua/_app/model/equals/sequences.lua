-- The layers of torch-rnn and rnn that take a whole sequence: x, {h0, x} or {c0, h0, x}. The rows
-- of `weight` are the input's, then the state's. `carried` is the state after the last call.
local buffers = require 'nn.buffers'
local cells = require '_app.model.equals.cells'
local checks = require 'nn.checks'
local common = require 'nn.common'
local memory = require '_app.model.equals.memory'
local nn = require 'nn'
local torch = require 'torch'
local ipairs = ipairs

local function rows(t) return t:view(-1, t:size(3)) end
local function hasElements(t) return torch.isTensor(t) and t:dim() > 0 end

-- The sizes of h and c.
local function stateSizes(self, cell)
   local hidden = self.weight:size(2) / cell.gates
   return {self.weightO and self.weightO:size(2) or hidden, cell.states > 1 and hidden or nil}
end

local function halves(self, cell, weight)
   local size = stateSizes(self, cell)[1]
   local inputs = weight:size(1) - size
   return weight:narrow(1, 1, inputs), weight:narrow(1, inputs + 1, size)
end

-- Swaps between the user's order and ours, which has time first.
local function reordered(self, t) return self.batchfirst and t:transpose(1, 2) or t end

local function unpacked(self, cell, input)
   local given, x = {}, input
   if not torch.isTensor(input) then
      local length = checks.list(self, input, 2, cell.states + 1)
      x, given = input[length], {input[length - 1], input[length - 2]}
   end
   checks.dimensions(self, x, 3)
   checks.typed(self, x, self.weight)
   local inputs = halves(self, cell, self.weight):size(1)
   if x:size(3) ~= inputs then checks.expected(self, x, 'sequences of %d features', inputs) end
   return reordered(self, x):contiguous(), given
end

local function begin(self, state, given, carried)
   local start = given or carried
   if not start then return state:zero() end
   if not start:isSameSizeAs(state) then
      checks.expected(self, start, given and 'a state of size %dx%d' or 'a remembered state of '
         .. 'size %dx%d (forget it to change the batch size)', state:size(1), state:size(2))
   end
   return state:copy(start)
end

local function stepAt(self, cell, t)
   local pass = self.pass
   local step = {gates = pass.gates[t], weight = select(2, halves(self, cell, self.weight)),
                 projection = self.weightO, gradProjection = pass.gradProjection,
                 before = {}, after = {}}
   for k, states in ipairs(pass.states) do
      step.before[k], step.after[k] = states[t], states[t + 1]
   end
   return step
end

local function mask(self, list, t)
   local kept = self.pass.kept
   for _, state in ipairs(kept and list or {}) do state:cmul(kept[t]:expandAs(state)) end
end

local function forward(self, cell, input)
   local x, given = unpacked(self, cell, input)
   local steps, batch = x:size(1), x:size(2)
   local carried = (self.remember_states or memory.lasts(self)) and self.carried or {}
   local pass = {gates = x.new(steps, batch, self.weight:size(2)), states = {},
                 kept = self.maskzero and torch.abs(x):sum(3):sign() or nil}
   for k, size in ipairs(stateSizes(self, cell)) do
      pass.states[k] = x.new(steps + 1, batch, size)
      begin(self, pass.states[k][1], given[k], carried[k])
   end
   local gates = rows(pass.gates)
   gates:addmm(self.bias:view(1, -1):expandAs(gates), rows(x), (halves(self, cell, self.weight)))
   self.pass = pass
   for t = 1, steps do
      local step = stepAt(self, cell, t)
      cell.advance(step)
      mask(self, step.after, t)
   end
   self.carried = {}
   for k, states in ipairs(pass.states) do self.carried[k] = states[steps + 1]:clone() end
   local output = reordered(self, pass.states[1]:narrow(1, 2, steps))
   return buffers.like(self, 'output', output):copy(output)
end

local function backward(self, cell, input, gradOutput)
   local x, given = unpacked(self, cell, input)
   local pass, grads = self.pass or checks.fail(self, 'backward needs a forward pass first'), {}
   checks.matching(self, gradOutput, self.output, 'gradOutput')
   pass.gradGates = x.new(pass.gates:size())
   pass.gradProjection = self.weightO and self.weightO:clone():zero()
   for k, states in ipairs(pass.states) do grads[k] = states[1]:clone():zero() end
   for t = x:size(1), 1, -1 do
      grads[1]:add(reordered(self, gradOutput)[t])
      mask(self, grads, t)
      cell.retreat(stepAt(self, cell, t), grads, pass.gradGates[t])
   end
   local gradX = rows(pass.gradGates) * halves(self, cell, self.weight):t()
   gradX = reordered(self, gradX:viewAs(x)):contiguous()
   self.gradInput = given[2] and {grads[2], grads[1], gradX} or given[1] and {grads[1], gradX}
      or gradX
   return self.gradInput
end

local function accumulate(self, cell, input, scale)
   local pass, x = self.pass, unpacked(self, cell, input)
   local gradGates, h = rows(pass.gradGates), rows(pass.states[1]:narrow(1, 1, x:size(1)))
   local ofInput, ofState = halves(self, cell, self.gradWeight)
   ofInput:addmm(scale, rows(x):t(), gradGates)
   if cell.accumulate then
      cell.accumulate(ofState, scale, h, rows(pass.gates), gradGates)
   else
      ofState:addmm(scale, h:t(), gradGates)
   end
   self.gradBias:add(scale, gradGates:sum(1):view(-1))
   if self.weightO then self.gradWeightO:add(scale, pass.gradProjection) end
end

local function methodsFor(cell, isTorchRnn)
   local methods = {}
   if not isTorchRnn then memory.addTo(methods, nn.Module) end
   function methods:updateOutput(input) return forward(self, cell, input) end
   function methods:updateGradInput(input, gradOutput)
      return backward(self, cell, input, gradOutput)
   end
   function methods:accGradParameters(input, _, scale) accumulate(self, cell, input, scale or 1) end
   function methods:resetStates() self.carried = nil end
   methods.forget = methods.resetStates
   function methods:parameters()
      return {self.weight, self.bias, self.weightO},
         {self.gradWeight, self.gradBias, self.gradWeightO}
   end
   function methods:clearState()
      self.pass, self.carried = nil, nil
      return common.release(self)
   end
   return methods
end

local SCRATCH = {
   'h0', 'c0', 'cell', 'gates', '_output', '_hidden', 'next_h', 'buffer1', 'buffer2', 'buffer3',
   'grad_a_buffer', 'grad_c0', 'grad_h0', 'grad_x', 'grad_next_h', 'zeroMask', '_zeroMask',
}

-- The originals remember through their buffers, for as long as `h0` has elements.
local function takeOver(fields, cell, h, timeAxis)
   local c = cell.states > 1 and fields.cell
   if hasElements(fields.h0) and hasElements(h) and (not c or hasElements(c)) then
      local last = h:size(timeAxis)
      fields.carried = {h:select(timeAxis, last):clone(),
                        c and c:select(timeAxis, last):clone() or nil}
   end
   for _, name in ipairs(SCRATCH) do fields[name] = nil end
   fields.output, fields.gradInput = fields.weight.new(), fields.weight.new()
end

local function equal(origin, cell, inputField, stateField)
   local isTorchRnn = origin == 'torch-rnn'
   return {
      origin = origin, methods = methodsFor(cell, isTorchRnn),
      fields = {weight = 'tensor', bias = 'tensor', [inputField] = 'number',
                [stateField] = 'number'},
      fits = function(fields)
         local weight, hidden = fields.weight, fields.hiddensize or fields[stateField]
         -- Later versions of rnn can be told their mask by a call, which a file does not hold.
         return weight:dim() == 2 and weight:size(1) == fields[inputField] + fields[stateField]
            and weight:size(2) == cell.gates * hidden and not (fields.maskzero and fields.v2)
      end,
      adapt = function(fields)
         if isTorchRnn then fields.batchfirst = true end
         takeOver(fields, cell, isTorchRnn and fields.output or fields._output,
                  isTorchRnn and 2 or 1)
      end,
   }
end

return {
   ['nn.LSTM'] = equal('torch-rnn', cells.lstm, 'input_dim', 'hidden_dim'),
   ['nn.VanillaRNN'] = equal('torch-rnn', cells.tanh, 'input_dim', 'hidden_dim'),
   ['nn.SeqLSTM'] = equal('rnn', cells.lstm, 'inputsize', 'outputsize'),
   ['nn.SeqLSTMP'] = equal('rnn', cells.lstm, 'inputsize', 'outputsize'),
   ['nn.SeqGRU'] = equal('rnn', cells.gru, 'inputSize', 'outputSize'),
}
