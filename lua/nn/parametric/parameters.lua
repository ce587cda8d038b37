-- What the layers in this family do alike with their parameters.
local checks = require 'nn.checks'
local torch = require 'torch'
local error, ipairs, pairs, pcall, select = error, ipairs, pairs, pcall, select
local max, sqrt = math.max, math.sqrt

local parameters = {}

local GRADIENTS = {weight = 'gradWeight', bias = 'gradBias'}

---@param module table
---@param ... integer|Storage sizes, or one LongStorage of them
---@return Storage sizes
function parameters.sizes(module, ...)
   local sizes = torch.type((...)) == 'torch.LongStorage' and (...):totable() or {...}
   for i = 1, max(#sizes, select('#', ...), 1) do
      if checks.number(module, sizes[i], 'a size') < 1 then
         checks.expected(module, sizes[i], 'at least 1 as a size')
      end
   end
   return torch.LongStorage(sizes)
end

---Gives the module a parameter and its gradient, both zeros of the default type.
---@param module table
---@param name 'weight'|'bias'
---@param ... integer|Storage the sizes
function parameters.create(module, name, ...)
   local sizes = parameters.sizes(module, ...)
   module[name], module[GRADIENTS[name]] = torch.Tensor(sizes), torch.Tensor(sizes)
end

---The half-width of the uniform distribution that `reset` draws from.
---@param deviation? number the standard deviation that the caller asked for
---@param fanIn number
---@return number
function parameters.bound(deviation, fanIn)
   return deviation and deviation * sqrt(3) or 1 / sqrt(fanIn)
end

---A `clearState` that also drops the buffers which Torch7 leaves in the modules that it saves.
---@param parent table
---@param fields string separated by spaces
---@return fun(self: table): table
function parameters.clearer(parent, fields)
   local names = {}
   for name in fields:gmatch('%S+') do names[#names + 1] = name end
   return function(self)
      for _, name in ipairs(names) do self[name] = nil end
      return parent.clearState(self)
   end
end

---Calls `module[method]` while some of its fields hold other values.
---@param module table
---@param values table<string, any> by field
---@param method string
---@param ... any
function parameters.substituting(module, values, method, ...)
   local originals = {}
   for name, value in pairs(values) do originals[name], module[name] = module[name], value end
   local ok, problem = pcall(module[method], module, ...)
   for name in pairs(values) do module[name] = originals[name] end
   if not ok then error(problem, 0) end
end

---An `accUpdateGradParameters` in which the parameters stand in for their gradients.
---@param owners table<string, string> the parameter's field for each gradient's
---@return fun(self: table, input: any, gradOutput: any, rate: number)
function parameters.updater(owners)
   return function(self, input, gradOutput, rate)
      local values = {}
      for gradient, parameter in pairs(owners) do values[gradient] = self[parameter] end
      parameters.substituting(self, values, 'accGradParameters', input, gradOutput,
                              -checks.number(self, rate, 'the learning rate'))
   end
end

---The printed form of a linear layer.
---@param module table
---@param inputSize integer
---@param outputSize integer
---@return string
function parameters.describe(module, inputSize, outputSize)
   return ('%s(%d -> %d)%s'):format(torch.type(module), inputSize, outputSize,
                                    module.bias and '' or ' without bias')
end

return parameters
