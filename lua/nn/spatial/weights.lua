-- The weight and bias of the layers in this family: creating, drawing and reaching them.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local nn = require 'nn.namespace'
local planes = require '_ops.nn.planes'
local tensor = require '_tensor'
local torch = require 'torch'
local sqrt, ipairs = math.sqrt, ipairs

local weights = {}

---Creates the parameters and their gradients, and draws them with `reset`.
---@param self table
---@param weightSizes integer[]
---@param biasSizes integer[]
function weights.create(self, weightSizes, biasSizes)
   for _, size in ipairs(weightSizes) do
      if checks.number(self, size, 'a size of the weight') < 1 then
         checks.expected(self, size, 'at least 1 as a size of the weight')
      end
   end
   weightSizes, biasSizes = torch.LongStorage(weightSizes), torch.LongStorage(biasSizes)
   self.weight, self.gradWeight = torch.Tensor(weightSizes), torch.Tensor(weightSizes)
   self.bias, self.gradBias = torch.Tensor(biasSizes), torch.Tensor(biasSizes)
   self:reset()
end

---Fills a tensor from the uniform distribution between `-bound` and `bound`.
---@param t Tensor
---@param bound number
---@param singly? boolean draw in double precision, element by element
function weights.draw(t, bound, singly)
   if singly or nn.oldSeed then
      t:apply(function() return torch.uniform(-bound, bound) end)
   else
      t:uniform(-bound, bound)
   end
end

---The `reset` method of a layer whose outputs each see `fanIn(self)` inputs.
---@param fanIn fun(self: table): number
---@return fun(self: table, deviation?: number)
function weights.resetter(fanIn)
   return function(self, deviation)
      local bound = deviation and deviation * sqrt(3) or 1 / sqrt(fanIn(self))
      weights.draw(self.weight, bound)
      if self.bias then weights.draw(self.bias, bound) end
   end
end

---The `noBias` method.
---@param self table
---@return table self
function weights.noBias(self)
   self.bias, self.gradBias = nil, nil
   return self
end

---A parameter or gradient as a contiguous tensor, checked against what the plan expects.
---@param self table
---@param name string
---@param like Tensor
---@param order Layout picks the elements, in the order wanted, from the contiguous parameter
---@return Tensor
function weights.read(self, name, like, order)
   local t = self[name]
   local layout = checks.typed(self, t, like, name)
   if layout.count ~= order.count then
      checks.fail(self, 'size mismatch: expected %d elements in %s, got size %s',
                  order.count, name, layout.shape)
   end
   if order.contiguous then return copy.contiguous(t) end
   return copy.clone(tensor.view(copy.contiguous(t), order))
end

---Stores a tensor from `read` after changing it, in case it was a copy.
---@param self table
---@param name string
---@param changed Tensor
---@param order Layout
function weights.write(self, name, changed, order)
   local t = self[name]
   if changed == t then return end
   local packed = copy.contiguous(t)
   copy.into(tensor.view(packed, order), changed)
   if packed ~= t then copy.into(t, packed) end
end

---Adds `scale` times the sum over each plane of `terms` to a gradient, if the module has it.
---@param self table
---@param name string
---@param order Layout
---@param terms Tensor
---@param batch integer
---@param scale number
---@param block? integer see `planes.accumulate`
function weights.accumulate(self, name, order, terms, batch, scale, block)
   if not self[name] then return end
   local gradient = weights.read(self, name, terms, order)
   planes.accumulate(gradient, terms, batch, scale, block)
   weights.write(self, name, gradient, order)
end

---Lets a class drop the unfolded inputs that Torch7 leaves in the modules that it saves.
---@param class table
---@param parent table
function weights.dropColumns(class, parent)
   local function drop(self)
      nn.utils.clear(self, 'finput', 'fgradInput', '_input', '_gradOutput')
   end
   function class:clearState()
      drop(self)
      return parent.clearState(self)
   end
   function class:type(name, cache)
      if name then drop(self) end
      return parent.type(self, name, cache)
   end
end

return weights
