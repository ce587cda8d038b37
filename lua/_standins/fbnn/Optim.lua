-- `nn.Optim`: an optim method with a state of its own for each weight and bias.
local torch = require 'torch'
local deepcopy = require('_standins.fb.util.data').deepcopy
local nn = require 'nn'
local fail = require('_host.errors').fail

local Optim = torch.class('nn.Optim')

---@param module table
---@return table pairs of a parameter and its gradient: the weight's, then the bias's
function Optim.weight_bias_parameters(module)
   return {module.weight and {module.weight, module.gradWeight, is_bias = false},
           module.bias and {module.bias, module.gradBias, is_bias = true}}
end

---@param model table
---@param settings? table for the optim method; biases get no weight decay
---@param checkpoint? table from `save`, in place of `settings`
function Optim:__init(model, settings, checkpoint)
   if not model or not settings == not checkpoint then
      fail('nn.Optim takes a model, and either settings or a checkpoint')
   end
   self.model, self.originalOptState = model, settings
   self.modulesToOptState = checkpoint and checkpoint.optim_state or {}
   model:apply(function(module)
      if checkpoint then
         if not self.modulesToOptState[module] then fail('the checkpoint is of another model') end
         return
      end
      local states = {}
      for i, pair in ipairs(self.weight_bias_parameters(module)) do
         states[i] = deepcopy(settings)
         if pair.is_bias then states[i].weightDecay = 0 end
      end
      self.modulesToOptState[module] = states
   end)
end

function Optim:save() return {optim_state = self.modulesToOptState} end

function Optim:type(typeName)
   for _, states in pairs(self.modulesToOptState) do nn.utils.recursiveType(states, typeName) end
end

---Changes settings, such as the learning rate, in every state.
function Optim:setParameters(changes)
   for name, value in pairs(changes) do
      if self.originalOptState then self.originalOptState[name] = value end
      for _, states in pairs(self.modulesToOptState) do
         for _, state in ipairs(states) do state[name] = value end
      end
   end
end

function Optim:updateParameters(method, loss)
   for module, states in pairs(self.modulesToOptState) do
      for i, pair in ipairs(self.weight_bias_parameters(module)) do
         method(function() return loss, pair[2] end, pair[1], states[i])
      end
   end
end

---One step on one batch.
---@return number loss
---@return any output
function Optim:optimize(method, inputs, targets, criterion)
   local model = self.model
   model:zeroGradParameters()
   local output = model:forward(inputs)
   local loss = criterion:forward(output, targets)
   model:backward(inputs, criterion:backward(output, targets))
   self:updateParameters(method, loss)
   return loss, output
end
