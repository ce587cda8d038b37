-- The parent of all layers and containers.
local checks = require 'nn.checks'
local common = require 'nn.common'
local duplicate = require 'torch.t7.duplicate'
local enter = require 'nn.enter'
local flatten = require 'nn.flatten'
local nn = require 'nn.namespace'
local torch = require 'torch'
local fail = require('_host.errors').fail
local error, ipairs, pairs, pcall, setmetatable = error, ipairs, pairs, pcall, setmetatable
local select, type = select, type

local Module = torch.class('nn.Module')

function Module:__init()
   self.output, self.gradInput = torch.Tensor(), torch.Tensor()
   self._type = self.output:type()
end

-- Passes -------------------------------------------------------------------------------------

function Module:updateOutput() return self.output end
function Module:updateGradInput() return self.gradInput end
function Module:accGradParameters() end

function Module:forward(input) return self:updateOutput(input) end

function Module:backward(input, gradOutput, scale)
   self:updateGradInput(input, gradOutput)
   self:accGradParameters(input, gradOutput, scale or 1)
   return self.gradInput
end

function Module:backwardUpdate(input, gradOutput, rate)
   self:updateGradInput(input, gradOutput)
   self:accUpdateGradParameters(input, gradOutput, rate)
   return self.gradInput
end

function Module:__call__(input, gradOutput)
   self:forward(input)
   if not gradOutput then return self.output end
   self:backward(input, gradOutput)
   return self.output, self.gradInput
end

function Module:training() self.train = true end
function Module:evaluate() self.train = false end

function Module:clearState() return nn.utils.clear(self, 'output', 'gradInput') end

-- Parameters ---------------------------------------------------------------------------------

function Module:reset() end

function Module:parameters()
   local weight, bias = self.weight, self.bias
   if weight and bias then return {weight, bias}, {self.gradWeight, self.gradBias} end
   if weight then return {weight}, {self.gradWeight} end
   if bias then return {bias}, {self.gradBias} end
end
local ownParameters = Module.parameters

-- The next two run for each layer at each step. Unless a class lists its own parameters, they
-- make no lists and run no loops, which would cut the caller's compiled trace short.

function Module:zeroGradParameters()
   if self.parameters == ownParameters then
      if self.weight and self.gradWeight then self.gradWeight:zero() end
      if self.bias and self.gradBias then self.gradBias:zero() end
      return
   end
   local _, gradients = self:parameters()
   for i = 1, gradients and #gradients or 0 do gradients[i]:zero() end
end

function Module:updateParameters(rate)
   checks.number(self, rate, 'the learning rate')
   if self.parameters == ownParameters then
      if self.weight then self.weight:add(-rate, self.gradWeight) end
      if self.bias then self.bias:add(-rate, self.gradBias) end
      return
   end
   local parameters, gradients = self:parameters()
   for i = 1, parameters and #parameters or 0 do parameters[i]:add(-rate, gradients[i]) end
end

-- Layers from before 2017 give this method as their shared one, and mean the default.
local function accUpdate(self, input, gradOutput, rate)
   local update = self.shared and self.sharedAccUpdateGradParameters
   if not update or update == accUpdate then update = self.defaultAccUpdateGradParameters end
   update(self, input, gradOutput, rate)
end
Module.accUpdateGradParameters = accUpdate

-- The parameters stand in for their gradients, so that accumulating is the update.
function Module:defaultAccUpdateGradParameters(input, gradOutput, rate)
   local scale = -checks.number(self, rate, 'the learning rate')
   local gradWeight, gradBias = self.gradWeight, self.gradBias
   self.gradWeight, self.gradBias = self.weight, self.bias
   local ok, problem = pcall(enter.call, self.accGradParameters, 3, self, input, gradOutput, scale)
   self.gradWeight, self.gradBias = gradWeight, gradBias
   if not ok then error(enter.withoutPlace(problem), 0) end
end

function Module:sharedAccUpdateGradParameters(input, gradOutput, rate)
   if not self:parameters() then return end
   self:zeroGradParameters()
   self:accGradParameters(input, gradOutput, 1)
   self:updateParameters(rate)
end

Module._flattenTensorBuffer = {} -- GPU packages write here

function Module.flatten(parameters) return flatten.apply(flatten.plan(parameters)) end

function Module:getParameters()
   local parameters, gradients = self:parameters()
   local values, slopes = flatten.plan(parameters), flatten.plan(gradients)
   if values.count ~= slopes.count then
      fail('getParameters: there are %d parameters but %d gradients; check that you are sharing '
           .. 'parameters and gradParameters', values.count, slopes.count)
   end
   for i, parameter in ipairs(parameters or {}) do
      if values.offsets[parameter] ~= slopes.offsets[gradients[i]] then
         fail('getParameters: misaligned parameter at %d: it and its gradient are shared or laid '
              .. 'out differently', i)
      end
   end
   return Module.flatten(parameters), Module.flatten(gradients)
end

-- Copies -------------------------------------------------------------------------------------

function Module:share(source, ...)
   if type(source) ~= 'table' then checks.expected(self, source, 'a module to share with') end
   for _, name in ipairs{...} do
      local own = self[name]
      if own ~= nil then
         checks.tensor(self, own, 'the shared field ' .. name)
         checks.typed(self, source[name], own, "the other module's " .. name)
         own:set(source[name])
         self.shared, source.shared = true, true
      end
   end
   return self
end

-- While a module is being cloned: the fields that will be shared, and so need not be copied.
local sharedFields = setmetatable({}, {__mode = 'k'})

function Module:write(file)
   local fields = {}
   for key, value in pairs(self) do fields[key] = value end
   for _, name in ipairs(sharedFields[self] or {}) do
      if torch.isTensor(fields[name]) then fields[name] = fields[name].new() end
   end
   file:writeObject(fields)
end

function Module:read(file)
   local fields = file:readObject()
   if torch.type(fields) ~= 'table' then checks.expected(self, fields, 'its fields in the file') end
   for key, value in pairs(fields) do self[key] = value end
end

function Module:clone(...)
   if select('#', ...) == 0 then return duplicate(self) end
   local modules = common.descendants(self)
   for _, module in ipairs(modules) do sharedFields[module] = {...} end
   local ok, clone = pcall(duplicate, self)
   for _, module in ipairs(modules) do sharedFields[module] = nil end
   if not ok then error(clone, 0) end
   clone:share(self, ...)
   return clone
end

function Module:type(name, cache)
   if not name then return self._type end
   common.convert(self, name, cache)
   self._type = name
   return self
end

common.addCasts(Module, 'Float Double Cuda')

-- Traversal, parents first. Each child answers for itself, because classes override these. -------

local function children(module)
   return ipairs(torch.type(module.modules) == 'table' and module.modules or {})
end

local function append(list, more)
   for i = 1, #more do list[#list + 1] = more[i] end
end

function Module:apply(visit)
   visit(self)
   for _, child in children(self) do child:apply(visit) end
end

function Module:replace(substitute)
   local replacement = substitute(self)
   for i, child in children(self) do self.modules[i] = child:replace(substitute) end
   return replacement
end

function Module:listModules()
   local found = {self}
   for _, child in children(self) do append(found, child:listModules() or {}) end
   return found
end

function Module:findModules(name, container)
   local found, containers = {}, {}
   if torch.typename(self) == name then found[1], containers[1] = self, container or self end
   for _, child in children(self) do
      local inChild, theirContainers = child:findModules(name, self)
      append(found, inChild)
      append(containers, theirContainers)
   end
   return found, containers
end

return Module
