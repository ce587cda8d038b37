-- The parent of modules that are made of other modules.
local checks = require 'nn.checks'
local common = require 'nn.common'
local guard = require 'nn.guard'
local torch = require 'torch'
local ipairs, pairs = ipairs, pairs

require 'nn.Module'

local Container, Module = torch.class('nn.Container', 'nn.Module')

function Container:__init(...)
   Module.__init(self, ...)
   self.modules = {}
end

-- Adding nil does nothing, as in Torch7, where programs use it for optional branches.
function Container:add(module)
   if module ~= nil then self.modules[#self.modules + 1] = checks.module(self, module) end
   return self
end

function Container:get(index) return self.modules[index] end
function Container:size() return #self.modules end

Container.rethrowErrors = guard.callAny

function Container:applyToModules(visit)
   for _, child in ipairs(self.modules) do visit(child) end
end
local ownApplyToModules = Container.applyToModules

-- A subclass may redirect these calls through `applyToModules`. Otherwise the closure is spared,
-- since LuaJIT cannot compile the making of one.
local function send(child, method, hasArgument, argument)
   if hasArgument then child[method](child, argument) else child[method](child) end
end

local function visitor(method, hasArgument, argument)
   return function(child) send(child, method, hasArgument, argument) end
end

local function broadcast(container, method, hasArgument, argument)
   if container.applyToModules ~= ownApplyToModules then
      return container:applyToModules(visitor(method, hasArgument, argument))
   end
   local modules = container.modules
   for i = 1, #modules do send(modules[i], method, hasArgument, argument) end
end

function Container:zeroGradParameters() broadcast(self, 'zeroGradParameters') end
function Container:updateParameters(rate) broadcast(self, 'updateParameters', true, rate) end
function Container:reset(deviation) broadcast(self, 'reset', true, deviation) end

function Container:training()
   broadcast(self, 'training')
   Module.training(self)
end

function Container:evaluate()
   broadcast(self, 'evaluate')
   Module.evaluate(self)
end

function Container:share(source, ...)
   local count = #self.modules
   if #(checks.module(self, source).modules or {}) < count then
      checks.expected(self, source, 'a container of %d modules to share with', count)
   end
   for i = 1, count do self.modules[i]:share(source.modules[i], ...) end
   return self
end

local function collect(list, nest)
   if torch.type(nest) ~= 'table' then
      list[#list + 1] = nest
   else
      for i = 1, #nest do collect(list, nest[i]) end
   end
end

function Container:parameters()
   local parameters, gradients = {}, {}
   for _, child in ipairs(self.modules) do
      local own, theirGradients = child:parameters()
      collect(parameters, own)
      collect(gradients, own and theirGradients)
   end
   return parameters, gradients
end

function Container:clearState()
   common.release(self)
   for _, child in pairs(self.modules or {}) do child:clearState() end
   return self
end

return Container
