-- nn's own layers, taught to move to the pretend device and back.
local common = require 'nn.common'
local device = require '_app.cuda.device'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local random = require '_app.cuda.random'
local retype = require 'nn.retype'
local tensor = require '_tensor'
local torch = require 'torch'
local ipairs, pairs, next, tostring = ipairs, pairs, next, tostring
local kindOf, fail = tensor.kindOf, require('_host.errors').fail

local nn = require 'nn'
local Module = nn.Module

-- Moving -------------------------------------------------------------------------------------

-- Whole storages are copied, once each, so tensors that shared memory still do.
local function moved(t, kind, onGpu, cache)
   local storage, result = t._storage, tensor.empty(kind)
   if storage._size > 0 then
      local whole = tensor.wrap(t._kind, storage, 0, layouts.of(storage._size))
      cache[storage] = cache[storage] or device.converted(whole, kind, onGpu)._storage
      result = tensor.wrap(kind, cache[storage], t._offset, t._layout)
   end
   return onGpu and device.adopt(result, onGpu) or result
end

function nn.utils.recursiveType(root, name, cache)
   local kind, onGpu = device.parse(name)
   if not kind then fail('type: there is no tensor type named %s', tostring(name)) end
   cache = cache or {}
   return retype(root, name, cache, function(t)
      if device.matches(t, kind, onGpu) then return t end
      cache[t] = cache[t] or moved(t, kind, onGpu, cache)
      return cache[t]
   end)
end

common.addCasts(Module, 'CudaHalf CudaDouble')

local flatten, forward, backward = Module.flatten, Module.forward, Module.backward

function Module.flatten(parameters)
   local onGpu = parameters and device.placeOf(parameters[1])
   local flat = flatten(parameters)
   return onGpu and device.adopt(flat, onGpu) or flat
end

local function holds(nest, storage)
   if torch.type(nest) ~= 'table' then return kindOf(nest) and nest._storage == storage end
   for _, entry in ipairs(nest) do
      if holds(entry, storage) then return true end
   end
   return false
end

-- Some layers make their results anew, and `output:float()` must still be a copy. What they only
-- pass on from `given` stays where it was.
local function adoptAll(nest, kind, given, place)
   if torch.type(nest) == 'table' then
      for _, entry in ipairs(nest) do adoptAll(entry, kind, given, place) end
   elseif kindOf(nest) == kind and not (device.nameOf(nest) or device.isSettled(nest))
      and not holds(given, nest._storage) then
      device.adopt(nest, place)
   end
end

-- Other people's layers choose where their buffers are.
local ROOT, isOurs = debug.getinfo(Module.updateOutput, 'S').source:match('.*nn[/.]'), {}

local function makesPlainBuffers(module)
   local name, run = torch.type(module), module.updateOutput
   if isOurs[name] == nil then
      isOurs[name] = name:find('^cudnn%.') ~= nil
         or debug.getinfo(run, 'S').source:sub(1, #ROOT) == ROOT
   end
   return isOurs[name]
end

-- Our layers make their buffers as CPU tensors, on first use.
local function adoptBuffers(module, input)
   local kind, place = device.parse(module._type)
   if place and makesPlainBuffers(module) then
      for key, value in next, module do
         if kindOf(value) and key ~= 'output' and key ~= 'gradInput' then
            adoptAll(value, value._kind.floating and kind or value._kind, input, place)
         end
      end
   end
   if torch.type(module.modules) ~= 'table' then return end
   for _, child in ipairs(module.modules) do adoptBuffers(child, input) end
end

local function lastLayer(module)
   while torch.type(module) == 'nn.Sequential' and module.modules[1] do
      module = module.modules[#module.modules]
   end
   return module
end

function Module:forward(input)
   local output = forward(self, input)
   adoptBuffers(self, input)
   if device.nameOf(self.output) then return output end
   local kind, onGpu = device.parse(lastLayer(self)._type)
   if onGpu then adoptAll(output, kind, input, onGpu) end
   return output
end

function Module:backward(input, gradOutput, scale)
   local gradInput, kind, onGpu = backward(self, input, gradOutput, scale), device.parse(self._type)
   if onGpu then adoptAll(gradInput, kind, gradOutput, onGpu) end
   adoptBuffers(self, input)
   return gradInput
end

-- Layers that are given type names -------------------------------------------------------------

local initCopy, initDontCast = nn.Copy.__init, nn.DontCast.__init

function nn.Copy:__init(inputType, outputType, forced, dontCast)
   local default = torch.getdefaulttensortype()
   local from, fromGpu = device.parse(inputType or default)
   local to, toGpu = device.parse(outputType or default)
   initCopy(self, from and from.tensorName or inputType, to and to.tensorName or outputType,
            forced or fromGpu ~= toGpu, dontCast)
   local placeInput = fromGpu and device.adopt or device.settle
   local placeOutput = toGpu and device.adopt or device.settle
   self.gradInput = placeInput(self.gradInput, fromGpu)
   self.output = placeOutput(self.output, toGpu)
end

function nn.DontCast:__init(module, castsInput, castsOutput, moduleType)
   initDontCast(self, module, castsInput, castsOutput, moduleType)
   if self.moduleType and not moduleType then
      self.moduleType = device.nameOf(module.output) or self.moduleType
   end
end

-- Layers that draw into tensors of their own making ----------------------------------------------

for _, name in ipairs{'RReLU', 'SpatialFractionalMaxPooling', 'VolumetricFractionalMaxPooling'} do
   local run = nn[name].updateOutput
   nn[name].updateOutput = function(self, input)
      if device.nameOf(self.output) then return random.drawing(run, self, input) end
      return run(self, input)
   end
end

-- Layers whose second input selects from the first ---------------------------------------------

for name, kind in pairs{Index = kinds.Long, MaskedSelect = kinds.Byte} do
   for _, pass in ipairs{'updateOutput', 'updateGradInput'} do
      local run = nn[name][pass]
      nn[name][pass] = function(self, input, gradOutput)
         if torch.type(input) == 'table' and kindOf(input[2]) and device.nameOf(input[2]) then
            input = {input[1], device.cast(input[2], kind, true)}
         end
         return run(self, input, gradOutput)
      end
   end
end
