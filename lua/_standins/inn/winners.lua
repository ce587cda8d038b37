-- What inn's poolings share: each output is one element of the input, whose position they keep.
local checks = require 'nn.checks'
local kinds = require '_tensor.kinds'
local tensor = require '_tensor'

local winners = {}

---@param module table
---@param gradInput Tensor is sized like the input
---@param input Tensor
---@param gradOutput Tensor
---@return Tensor gradInput
function winners.propagate(module, gradInput, input, gradOutput)
   local positions, count = module.indices, input:nElement()
   if tensor.kindOf(positions) ~= kinds.Long or positions:nElement() == 0 then
      checks.fail(module, 'backward needs a forward pass first')
   end
   checks.matching(module, gradOutput, module.output, 'gradOutput')
   -- One more element takes the gradient of the outputs that came from none.
   gradInput:resize(count + 1):zero()
   gradInput:indexAdd(1, positions:view(-1), gradOutput:contiguous():view(-1))
   return gradInput:resizeAs(input)
end

return winners
