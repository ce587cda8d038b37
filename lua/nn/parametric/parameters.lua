-- Creating and drawing the parameters of the layers in this family.
local checks = require 'nn.checks'
local torch = require 'torch'
local ipairs, select, max, sqrt = ipairs, select, math.max, math.sqrt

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

return parameters
