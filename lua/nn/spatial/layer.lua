-- What the layers of this family have in common. A layer says what it makes of an input's sizes
-- (its plan) and does its maths on contiguous tensors; the checks and the buffers are here.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local torch = require 'torch'
local kindOf, view, contiguous = tensor.kindOf, tensor.view, copy.contiguous
local setmetatable, ipairs, unpack = setmetatable, ipairs, unpack

---@class Plan depends only on the input's sizes and the listed fields; never refers to the module
---@field output Layout
---@field swapped? boolean the maths sees the last two dimensions of every tensor exchanged

---@class Rules
---@field fields (string|fun(self: table): any)[] what the plan depends on; of a tensor, its layout
---@field plan fun(self: table, input: Tensor): Plan
---@field isStale? fun(self: table, plan: Plan): boolean for what `fields` cannot express
---@field forward fun(self: table, plan: Plan, output: Tensor, input: Tensor)
---@field backward fun(self: table, plan: Plan, gradInput: Tensor, gradOutput: Tensor, ...)
---@field accumulate? fun(self: table, plan: Plan, input: Tensor, gradOutput: Tensor, scale: number)
---@field backwardReadsInput? boolean give `backward` the input as its last argument
---@field anyType? boolean it only moves elements, so integers will do

local layer = {}

local function observe(self, field)
   local value = self[field] or type(field) == 'function' and field(self)
   return kindOf(value) and value._layout or value
end

-- Programs edit fields such as `padW` between calls, so a plan is checked against them each time.
local function planner(rules)
   local known, fields = setmetatable({}, {__mode = 'k'}), rules.fields
   local function isCurrent(entry, self, input)
      if not entry or entry.shape ~= input._layout.shape then return false end
      for i = 1, #fields do
         if entry[i] ~= observe(self, fields[i]) then return false end
      end
      return not (rules.isStale and rules.isStale(self, entry.plan))
   end
   return function(self, input)
      checks.typed(self, input, self.output)
      if not (input._kind.floating or rules.anyType) then
         checks.expected(self, input, 'a FloatTensor or a DoubleTensor as input')
      end
      local entry = known[self]
      if not isCurrent(entry, self, input) then
         entry = {plan = rules.plan(self, input), shape = input._layout.shape}
         for i, field in ipairs(fields) do entry[i] = observe(self, field) end
         known[self] = entry
      end
      return entry.plan
   end
end

local function oriented(plan, t)
   if not plan.swapped then return t end
   local layout = t._layout
   return view(t, layouts.transposed(layout, layout.dim - 1, layout.dim))
end

-- A module may be fed its own output, or its own gradient.
local function source(plan, t, result)
   if result and overlap.threatens(result, t) then return copy.clone(oriented(plan, t)) end
   return contiguous(oriented(plan, t))
end

---@param plan Plan
---@param result Tensor
---@param layout Layout the sizes that it gets
---@return Tensor target what the maths should write
---@return Tensor? owner where that must then be copied, if anywhere
local function destination(plan, result, layout)
   result = oriented(plan, tensor.prepare(result, layout))
   if result._layout.contiguous then return result end
   return tensor.blank(result._kind, result._layout), result
end
layer.destination = destination

---Gives a class `updateOutput`, `updateGradInput` and, if it has parameters, `accGradParameters`.
---@param class table
---@param rules Rules
function layer.implement(class, rules)
   local planFor = planner(rules)
   class._planFor = planFor -- for subclasses that bring their own maths

   function class:updateOutput(input)
      local plan = planFor(self, input)
      input = source(plan, input, self.output)
      local output, owner = destination(plan, self.output, plan.output)
      rules.forward(self, plan, output, input)
      if owner then copy.into(owner, output) end
      return self.output
   end

   function class:updateGradInput(input, gradOutput)
      local result = self.gradInput
      if not result then return end
      local plan, layout = planFor(self, input), input._layout
      checks.shaped(self, gradOutput, input, plan.output, 'gradOutput')
      checks.typed(self, result, input, 'gradInput')
      gradOutput = source(plan, gradOutput, result)
      input = rules.backwardReadsInput and source(plan, input, result)
      local gradInput, owner = destination(plan, result, layout)
      rules.backward(self, plan, gradInput, gradOutput, input)
      if owner then copy.into(owner, gradInput) end
      return result
   end

   if not rules.accumulate then return end
   function class:accGradParameters(input, gradOutput, scale)
      local plan = planFor(self, input)
      checks.shaped(self, gradOutput, input, plan.output, 'gradOutput')
      rules.accumulate(self, plan, source(plan, input), source(plan, gradOutput), scale or 1)
   end
end

---Defines a class.
---@param name string without 'nn.'
---@param parentName? string 'Module' by default
---@return table class
---@return table parent
function layer.class(name, parentName)
   return torch.class('nn.' .. name, 'nn.' .. (parentName or 'Module'))
end

---A field that holds a size. As in Torch7, a fraction is dropped: `(4 - 1) / 2` pads by 1.
---@param self table
---@param name string
---@param least? integer
---@param default? integer for a field that may be absent
---@return integer
function layer.whole(self, name, least, default)
   return checks.amount(self, self[name] or default, name, least)
end

---A tensor that the forward pass left in a field, made contiguous.
---@param self table
---@param name string
---@param like Tensor has the type and the sizes that it must have
---@return Tensor
function layer.recall(self, name, like)
   checks.shaped(self, self[name], like, like._layout, "the forward pass's " .. name)
   return contiguous(self[name])
end

---Checks that the input is planes of `rank` dimensions, alone or in a batch.
---@param self table
---@param input Tensor
---@param rank integer
---@return integer batch 1 if there is no such dimension
---@return integer planes
---@return integer[] sizes of one plane
function layer.planesOf(self, input, rank)
   local layout = checks.dimensions(self, input, rank + 1, rank + 2)
   local size, at = layout.size, layout.dim - rank
   return at == 2 and size[1] or 1, size[at], {unpack(size, at + 1)}
end

---The input's sizes with the last ones replaced.
---@param input Tensor
---@param ... integer
---@return Layout
function layer.resized(input, ...)
   local sizes, last = layouts.lists(input._layout), {...}
   for d, size in ipairs(last) do sizes[#sizes - #last + d] = size end
   return layouts.new(sizes)
end

return layer
