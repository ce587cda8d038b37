-- An mklnn layer is its nn parent, taught to take MKL tensors. Given one as its input it returns
-- MKL tensors; given a regular input it is the parent.
local checks = require 'nn.checks'
local mklTensor = require 'mkltorch.tensor'
local operands = require 'mklnn.operands'
local tensor = require '_tensor'
local torch = require 'torch'
local arranged, under, isMkl = operands.arranged, operands.under, mklTensor.is
local ipairs, pcall, error = ipairs, pcall, error

---@alias Step fun(self: table, stock: function, input: MklTensor, gradOutput: any, scale: any):
---integer? Does a pass, perhaps through the parent's method `stock`, and returns the block of its
---result. Meanwhile `self.output` and `self.gradInput` are the regular tensors underneath.

local layer = {}

---The names of the layers that have an nn counterpart.
---@type string[]
layer.names = {}

local RESULTS = {updateOutput = 'output', updateGradInput = 'gradInput', backward = 'gradInput'}
local METHODS = {
   'updateOutput', 'updateGradInput', 'backward', 'accGradParameters', 'accUpdateGradParameters',
}

---Checks that a gradient has the type and the sizes that it should, in whatever layout.
---@param self table
---@param gradOutput any
---@param input MklTensor
---@param sizes Layout
function layer.checkGradient(self, gradOutput, input, sizes)
   checks.shaped(self, under(gradOutput), input._under, sizes, 'gradOutput')
end

---The step that gives the parent everything in the usual layout.
---@type Step
function layer.plainly(self, stock, input, gradOutput, scale)
   local owner = self.inplace and self or nil
   input = arranged(input, 1, 'input', owner)
   stock(self, input, arranged(gradOutput, 1, 'gradOutput', owner), scale)
   return 1
end

---`plainly`, for a backward pass that needs only the sizes of the input.
---@type Step
function layer.plainlyBack(self, stock, input, gradOutput)
   return layer.plainly(self, stock, input._under, gradOutput)
end

local function adapted(stock, step, field)
   return function(self, input, gradOutput, scale)
      local output, gradInput = self.output, self.gradInput
      self.output, self.gradInput = under(output), under(gradInput)
      local ok, block =
         pcall(isMkl(input) and step or layer.plainly, self, stock, input, gradOutput, scale)
      local result = ok and field and self[field]
      self.output, self.gradInput = output, gradInput
      if not ok then error(block, 0) end
      if not result then return end
      self[field] = isMkl(input) and operands.wrap(result, block) or result
      return self[field]
   end
end

---Makes a class forget its MKL tensors and private memory when it is cleared or cast.
---@param class table
---@param parent table
function layer.addForgetting(class, parent)
   local function forget(self)
      operands.dropPrivate(self)
      for _, field in ipairs{'output', 'gradInput'} do
         local kind = tensor.kindOf(under(self[field]))
         if kind then self[field] = tensor.empty(kind) end
      end
   end
   function class:clearState()
      forget(self)
      return parent.clearState(self)
   end
   function class:type(name, cache)
      if name then forget(self) end
      return parent.type(self, name, cache)
   end
end

---Defines `mklnn.NAME`, a subclass of `nn.NAME`.
---@param name string
---@param steps table<string, Step> by the name of the method
---@return table class
---@return table parent
function layer.define(name, steps)
   local class, parent = torch.class('mklnn.' .. name, 'nn.' .. name)
   class.__version = parent.__version
   for _, method in ipairs(METHODS) do
      if steps[method] then
         class[method] = adapted(parent[method], steps[method], RESULTS[method])
      end
   end
   layer.addForgetting(class, parent)
   layer.names[#layer.names + 1] = name
   return class, parent
end

return layer
