-- Where a layer that keeps its input's shape writes: its own tensors, or in place its arguments.
local checks = require 'nn.checks'
local tensor = require '_tensor'
local prepare, set, type = tensor.prepare, tensor.set, type

local results = {}

---Checks the input, and returns `module.output` with its sizes.
---@param module table
---@param input any
---@param inPlace? boolean the output becomes a view of the input
---@return Tensor output
function results.output(module, input, inPlace)
   local layout = checks.typed(module, input, module.output)
   return inPlace and set(module.output, input) or prepare(module.output, layout)
end

---Checks the gradient, and returns `module.gradInput` with the sizes of `like`.
---@param module table
---@param like any the input or the output
---@param gradOutput any
---@param inPlace? boolean the result becomes a view of `gradOutput`
---@return Tensor gradInput
function results.gradInput(module, like, gradOutput, inPlace)
   local layout = checks.typed(module, like, module.gradInput)
   checks.matching(module, gradOutput, like, 'gradOutput')
   return inPlace and set(module.gradInput, gradOutput) or prepare(module.gradInput, layout)
end

---Checks a constructor's in-place flag.
---@param module table
---@param flag any
---@return boolean
function results.inPlaceFlag(module, flag)
   if flag and type(flag) ~= 'boolean' then
      checks.expected(module, flag, 'a boolean as the in-place flag')
   end
   return flag or false
end

return results
