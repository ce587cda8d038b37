-- Containers of one module, which adapt its input and output.
local axes = require 'nn.axes'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tables = require '_host.tables'
local tensor = require '_tensor'
local torch = require 'torch'
local call = require('nn.guard').callDirectly -- Torch7's decorators do not use `rethrowErrors`
local ipairs, pairs, tostring, type = ipairs, pairs, tostring, type
local kindOf = tensor.kindOf

local ACCUMULATIONS = {
   'accGradParameters', 'accUpdateGradParameters', 'sharedAccUpdateGradParameters',
}

-- `adapt(self, input, gradOutput)` gives the pair as the inner module expects it.
local function addAccumulation(class, adapt)
   for _, method in ipairs(ACCUMULATIONS) do
      class[method] = function(self, input, gradOutput, factor)
         input, gradOutput = adapt(self, input, gradOutput)
         call(self, 1, method, 3, input, gradOutput, factor)
      end
   end
end

local Decorator, Container = torch.class('nn.Decorator', 'nn.Container')

function Decorator:__init(module)
   Container.__init(self)
   self.modules[1] = module and checks.module(self, module)
end

function Decorator:updateOutput(input)
   self.output = call(self, 1, 'updateOutput', 1, input)
   return self.output
end

function Decorator:updateGradInput(input, gradOutput)
   self.gradInput = call(self, 1, 'updateGradInput', 2, input, gradOutput)
   return self.gradInput
end

addAccumulation(Decorator, function(_, input, gradOutput) return input, gradOutput end)

function Decorator:__tostring__() return torch.type(self) .. ' @ ' .. tostring(self.modules[1]) end

---Makes a class with another parent pass everything on to `modules[1]`.
---@param class table
function Decorator.decorate(class)
   for _, names in ipairs{ACCUMULATIONS, {'updateOutput', 'updateGradInput', '__tostring__'}} do
      for _, name in ipairs(names) do class[name] = Decorator[name] end
   end
end

-- Bottle folds the leading dimensions into one, for a module that takes `nInputDim` of them. ----

local Bottle = torch.class('nn.Bottle', 'nn.Decorator')

function Bottle:__init(module, inputDims, outputDims)
   Decorator.__init(self, checks.module(self, module))
   self.nInputDim = checks.integer(self, inputDims or 2, 'nInputDim', 1)
   self.nOutputDim = checks.integer(self, outputDims or self.nInputDim, 'nOutputDim', 1)
   self.dimDelta = self.nInputDim - self.nOutputDim
   self.inShape, self.outShape = torch.Tensor(self.nInputDim), torch.Tensor(self.nOutputDim)
end

local function folded(self, t, extraDims, buffer)
   local sample = t._layout.packed
   for _ = 0, extraDims do sample = sample.tail end
   local layout = layouts.prepend(t._layout.count / sample.count, sample.count, sample)
   return axes.reshaped(self, t, layout, buffer)
end

local function extraDimsOf(self, input) return checks.tensor(self, input).dim - self.nInputDim end

function Bottle:updateOutput(input)
   local extraDims = extraDimsOf(self, input)
   if extraDims <= 0 then return self.output:set(call(self, 1, 'updateOutput', 1, input)) end
   local output = call(self, 1, 'updateOutput', 1, folded(self, input, extraDims, '_input'))
   local inner = checks.dimensions(self, output, self.nOutputDim, nil, "its module's output")
   local sizes, layout = input._layout.size, inner.packed
   for d = extraDims, 1, -1 do layout = layouts.prepend(sizes[d], 0, layout) end
   local rows = inner.length * inner.count / layout.count
   if rows % 1 ~= 0 then
      checks.fail(self, 'cannot unfold an output of size %s for an input of size %s',
                  inner.shape, input._layout.shape)
   end
   layout = layouts.narrowed(layout, extraDims + 1, rows)
   return self.output:set(axes.reshaped(self, output, layout, '_output'))
end

local function foldBoth(self, input, gradOutput)
   local extraDims = extraDimsOf(self, input)
   if extraDims <= 0 then return input, gradOutput end
   checks.matching(self, gradOutput, self.output, 'gradOutput')
   return folded(self, input, extraDims, '_input'),
      axes.reshaped(self, gradOutput, self.modules[1].output._layout, '_gradOutput')
end

function Bottle:updateGradInput(input, gradOutput)
   local gradient = call(self, 1, 'updateGradInput', 2, foldBoth(self, input, gradOutput))
      or self.modules[1].gradInput
   if gradient and gradient._layout.count == input._layout.count then
      gradient = axes.reshaped(self, gradient, input._layout, '_gradInput')
   end
   self.gradInput = gradient and tensor.view(gradient, gradient._layout)
   return self.gradInput
end

addAccumulation(Bottle, foldBoth)

function Bottle:clearState()
   self._input, self._output, self._gradInput, self._gradOutput = nil, nil, nil, nil
   return Decorator.clearState(self)
end

-- DontCast keeps its module's type, and can convert what goes in and what comes out. -----------

local DontCast = torch.class('nn.DontCast', 'nn.Decorator')

local function kindWithin(nest)
   if type(nest) ~= 'table' then return kindOf(nest) end
   for _, entry in tables.entries(nest) do
      local kind = kindWithin(entry)
      if kind then return kind end
   end
end

local function cast(buffer, nest, kind)
   if kindOf(nest) then
      if kindOf(buffer) ~= kind then buffer = tensor.empty(kind) end
      return copy.into(tensor.prepare(buffer, nest._layout), nest)
   end
   if type(nest) ~= 'table' then return nest end
   local result = {}
   for key, entry in pairs(nest) do
      result[key] = cast(type(buffer) == 'table' and buffer[key], entry, kind)
   end
   return result
end

function DontCast:__init(module, castsInput, castsOutput, moduleType)
   Decorator.__init(self, checks.module(self, module))
   if castsOutput == nil then castsOutput = castsInput end
   self.castin, self.castout, self.moduleType = castsInput, castsOutput, moduleType
   if (castsInput or castsOutput) and not moduleType then
      local kind = kindWithin(module.output) or kindWithin((module:parameters()))
         or checks.fail(self, "cannot tell the module's type: give it as the fourth argument")
      self.moduleType = kind.tensorName
   end
end

local function inward(self, enabled, buffer, nest)
   local kind = kinds.byTensorName[self.moduleType]
   if not enabled or kindWithin(nest) == kind then return nest end
   self[buffer] = cast(self[buffer], nest, kind)
   return self[buffer]
end

local function outward(self, enabled, field, nest)
   local kind = kindWithin(self[field]) or kinds.byTensorName[self._type]
   self[field] = enabled and cast(self[field], nest, kind) or nest
   return self[field]
end

local function castBoth(self, input, gradOutput)
   return inward(self, self.castin, '_input', input),
      inward(self, self.castout, '_gradOutput', gradOutput)
end

function DontCast:updateOutput(input)
   local output = call(self, 1, 'updateOutput', 1, inward(self, self.castin, '_input', input))
   return outward(self, self.castout, 'output', output)
end

function DontCast:updateGradInput(input, gradOutput)
   local gradient = call(self, 1, 'updateGradInput', 2, castBoth(self, input, gradOutput))
   return outward(self, self.castin, 'gradInput', gradient)
end

addAccumulation(DontCast, castBoth)

function DontCast:type(name)
   if not name then return self._type end
   local kind = kinds.byTensorName[name] or checks.expected(self, name, 'a tensor type')
   if self.castout then self.output = cast(nil, self.output, kind) end
   if self.castin then self.gradInput = cast(nil, self.gradInput, kind) end
   self._type = name
   return self
end

-- GPU names a device for its module. With tensors on the CPU it does nothing, as in Torch7. ------

local GPU = torch.class('nn.GPU', 'nn.Container')
Decorator.decorate(GPU)

function GPU:__init(module, device, outputDevice)
   Container.__init(self)
   self.modules[1] = checks.module(self, module)
   self.device, self.outdevice = checks.number(self, device, 'the device'), outputDevice or device
end

function GPU:setDevice() checks.fail(self, 'setDevice is not supported: there is no GPU') end

function GPU:write(file)
   file:writeObject{self._type, self.device}
   Container.write(self, file)
end

function GPU:read(file)
   file:readObject()
   Container.read(self, file)
end

function GPU:__tostring__()
   return ('%s(%d) @ %s'):format(torch.type(self), self.device, tostring(self.modules[1]))
end
