-- cudnn.RNN and its subclasses. They need no device, so that checkpoints can bring them in; only
-- `require 'cudnn'` gives their constructors to a program.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local nn = require 'nn'
local packing = require '_app.cuda.rnn.packing'
local parameters = require '_app.cuda.rnn.parameters'
local passes = require '_app.cuda.rnn.passes'
local recurrent = require 'torch.t7.gpu.recurrent'
local tensor = require '_tensor'
local torch = require 'torch'

local constructors = {}

local RNN, Module = torch.class('cudnn.RNN', 'nn.Module', constructors)

RNN.linearLayers = {CUDNN_LSTM = 8, CUDNN_GRU = 6, CUDNN_RNN_RELU = 2, CUDNN_RNN_TANH = 2}

local TENSORS = [[output gradInput weight gradWeight reserve hiddenOutput cellOutput gradHiddenInput
   gradCellInput]]

local function initialise(self, name, inputSize, hiddenSize, layers, batchFirst, dropout, remembers)
   Module.__init(self)
   self.inputSize = checks.amount(self, inputSize, 'inputSize', 1)
   self.hiddenSize = checks.amount(self, hiddenSize, 'hiddenSize', 1)
   self.numLayers = checks.amount(self, layers, 'numLayers', 1)
   self.mode, self.numDirections = unpack(recurrent.classes[name])
   self.bidirectional = self.numDirections == 2 and 'CUDNN_BIDIRECTIONAL' or 'CUDNN_UNIDIRECTIONAL'
   self.batchFirst, self.dropout = batchFirst or false, dropout or 0
   self.rememberStates = self.numDirections == 1 and remembers or false
   self.datatype, self.inputMode, self.seed = 'CUDNN_DATA_FLOAT', 'CUDNN_LINEAR_INPUT', 0x01234567
   self.seqLength, self.miniBatch, self.inputPacked, self.sync, self.train = 1, 1, false, true, true
   for field in TENSORS:gmatch('%S+') do self[field] = (torch.CudaTensor or torch.FloatTensor)() end
   self:reset()
end

for name in pairs(recurrent.classes) do
   local class = name == 'cudnn.RNN' and RNN or torch.class(name, 'cudnn.RNN', constructors)
   function class:__init(...) initialise(self, name, ...) end
end

function RNN:reset(bound)
   bound = bound or 1 / math.sqrt(self.hiddenSize)
   self.weight:resize(parameters.shapeOf(self).count):uniform(-bound, bound)
   self.gradWeight:resizeAs(self.weight):zero()
end

function RNN:weights() return parameters.byGate(self, 'W', 'R') end
function RNN:biases() return parameters.byGate(self, 'biasW', 'biasR') end
function RNN:setSync(sync) self.sync = sync end

RNN.packPaddedSequence, RNN.padPackedSequence = packing.pack, packing.pad

-- Programs call these after changing a setting, which takes effect here without them.
for name in ([[clearDesc resetDropoutDescriptor resetRNNDescriptor resetWeightDescriptor
   resetIODescriptors resetInputDescriptor resetOutputDescriptor resetHiddenDescriptors
   resetCellDescriptors]]):gmatch('%S+') do
   RNN[name] = function() end
end

-- States -------------------------------------------------------------------------------------

local function stateLayout(self)
   return layouts.new{self.numLayers * self.numDirections, self.miniBatch, self.hiddenSize}
end

function RNN:resizeHidden(t) return tensor.resize(t, stateLayout(self)) end

function RNN:resetStates()
   self.hiddenInput, self.cellInput, self.gradHiddenOutput, self.gradCellOutput = nil, nil, nil, nil
   self.hiddenOutput:zero()
   self.cellOutput:zero()
end

local function buffer(self, field)
   if tensor.kindOf(self[field]) ~= self.weight._kind then self[field] = self.weight.new() end
   return self[field]
end

-- The field `running` as a copy of the field `start`, or as zeros without one.
local function startState(self, running, start, isUsed)
   local layout, given = stateLayout(self), isUsed and self[start]
   if given then checks.shaped(self, given, self.weight, layout, start) end
   local state = tensor.prepare(buffer(self, running), layout)
   return given and copy.into(state, given) or copy.zero(state)
end

local function carryStates(self)
   for from, to in pairs{hiddenOutput = 'hiddenInput', cellOutput = 'cellInput'} do
      local last = buffer(self, from)
      self[to] = last._layout.shape == stateLayout(self).shape and last:clone() or nil
   end
end

-- Passes -------------------------------------------------------------------------------------

-- A batch of whole sequences is a packed one whose steps all have the same size.
local function asRows(self, t)
   if t:dim() == 2 then return t end
   t = copy.contiguous(self.batchFirst and t:transpose(1, 2) or t)
   return t:view(-1, t:size(3))
end

-- Sizes a result, and gives it as rows. With `batchFirst` it is a transposed view, as in cudnn.
local function prepareRows(self, result, run, width)
   local rows = tensor.prepare(result, layouts.of(run.input:size(1), width))
   if run.isPacked then return rows end
   local steps = rows:view(#run.sizes, run.sizes[1], width)
   rows = rows:view(-1, width)
   tensor.set(result, self.batchFirst and steps:transpose(1, 2) or steps)
   return rows
end

local function describeRun(self, input)
   local shape, isPacked = parameters.shapeOf(self), torch.type(input) == 'table'
   if self.numDirections ~= shape.directions then
      checks.fail(self, 'numDirections must be %d with %s', shape.directions, self.bidirectional)
   end
   local dropout = checks.number(self, self.dropout or 0, 'dropout')
   if not (dropout >= 0 and dropout <= 1) then checks.fail(self, 'dropout must be from 0 to 1') end
   local run = {
      shape = shape, units = parameters.split(self, shape, self.weight), isPacked = isPacked,
      drops = dropout > 0 and self.train ~= false, sizes = {},
   }
   local x, rank = isPacked and input[1] or input, isPacked and 2 or 3
   checks.dimensions(self, x, rank)
   checks.typed(self, x, self.weight)
   if x:size(rank) ~= shape.inputs then
      checks.expected(self, x, 'an input with %d features', shape.inputs)
   end
   if isPacked then
      local total
      run.sizes, total = packing.counts(self, input[2], 'the batch sizes')
      if total ~= x:size(1) then checks.expected(self, x, '%d packed rows', total) end
   else
      local time = self.batchFirst and 2 or 1
      for t = 1, x:size(time) do run.sizes[t] = x:size(3 - time) end
   end
   run.input = asRows(self, x)
   return run
end

-- The layers whose `gradReserve` belongs to their last forward pass.
local propagated = setmetatable({}, {__mode = 'k'})

function RNN:updateOutput(input)
   local run, hasCell = describeRun(self, input), self.mode == 'CUDNN_LSTM'
   self.inputPacked, self.seqLength, self.miniBatch = run.isPacked, #run.sizes, run.sizes[1]
   if self.rememberStates then carryStates(self) end
   local hidden = startState(self, 'hiddenOutput', 'hiddenInput', true)
   local cell = startState(self, 'cellOutput', 'cellInput', hasCell)
   local output = prepareRows(self, self.output, run, self.numDirections * self.hiddenSize)
   passes.forward(run, buffer(self, 'reserve'), output, hidden, cell, self.dropout)
   propagated[self] = nil
   return self.output
end

local function describeRepeat(self, input, gradOutput)
   local run = describeRun(self, input)
   if #run.sizes ~= self.seqLength or run.sizes[1] ~= self.miniBatch
      or not passes.hasRun(run, buffer(self, 'reserve')) then
      checks.fail(self, 'backward needs a forward pass on the same input and in the same mode')
   end
   checks.shaped(self, gradOutput, self.weight, self.output._layout, 'gradOutput')
   return run
end

function RNN:updateGradInput(input, gradOutput)
   local run = describeRepeat(self, input, gradOutput)
   local hidden = startState(self, 'gradHiddenInput', 'gradHiddenOutput', true)
   local cell = startState(self, 'gradCellInput', 'gradCellOutput', self.mode == 'CUDNN_LSTM')
   local gradInput = self.gradInput and prepareRows(self, self.gradInput, run, self.inputSize)
   buffer(self, 'gradReserve')
   passes.backward(run, self, gradInput, asRows(self, gradOutput), hidden, cell)
   propagated[self] = true
   return self.gradInput
end

function RNN:accGradParameters(input, gradOutput, scale)
   local run = describeRepeat(self, input, gradOutput)
   if not propagated[self] then RNN.updateGradInput(self, input, gradOutput) end
   passes.accumulate(run, self, parameters.split(self, run.shape, self.gradWeight), scale or 1)
end

function RNN:clearState()
   propagated[self] = nil
   nn.utils.clear(self, 'reserve', 'gradReserve')
   return Module.clearState(self)
end

function RNN:read(file)
   Module.read(self, file)
   recurrent.adapt(self)
end

return constructors
