-- The Lua half of `Model.as_module`. A pass is a table with the `network` that ran it and its
-- `input`.
local intercept = require '_app.export.intercept'
local placed = require '_app.model.placing'
local torch = require 'torch'
local twin = require '_app.model.twin'
local fail = require('_host.errors').fail
local kindOf = require('_tensor').kindOf
local ipairs, pairs = ipairs, pairs

local passes = {}

local GRADIENTS = {weight = 'gradWeight', bias = 'gradBias'}
local RECURRENT = 'nn.AbstractRecurrent'

---Gives back the gradient buffers that programs drop to make their checkpoints smaller.
---@param network table
---@param lent table to fill with views of the parameters, whose memory PyTorch is given
function passes.prepare(network, lent)
   for _, module in ipairs(intercept.modulesIn(network)) do
      for name, gradientName in pairs(GRADIENTS) do
         local parameter, gradient = module[name], module[gradientName]
         if kindOf(parameter) and not (kindOf(gradient) and gradient:isSameSizeAs(parameter)) then
            module[gradientName] = parameter.new():resizeAs(parameter):zero()
         end
      end
   end
   for i, parameter in ipairs(network:parameters() or {}) do lent[i] = parameter.new(parameter) end
end

local function checkUnmoved(network, lent)
   for i, parameter in ipairs(network:parameters() or {}) do
      local view = lent[i]
      if not view or view:storage() ~= parameter:storage()
         or view:storageOffset() ~= parameter:storageOffset() then
         fail("the network's parameters have moved, as getParameters or a cast moves them; call "
            .. 'as_module again')
      end
   end
end

-- While they evaluate, rnn's recurrent layers keep only their last step, and their backward pass is
-- silently wrong. Their own flag decides that, so the layers inside them can go on evaluating.
local function forwardKeepingSteps(network, input)
   local evaluating = {}
   for _, module in ipairs(intercept.modulesIn(network)) do
      if module.train == false and torch.isTypeOf(module, RECURRENT) then
         evaluating[#evaluating + 1], module.train = module, true
      end
   end
   local ok, output = pcall(network.forward, network, input)
   for _, module in ipairs(evaluating) do module.train = false end
   if not ok then error(output, 0) end
   return output
end

---@param pass table to fill in
---@param network table
---@param input any
---@param lent table
---@param mayBackward boolean
---@return any output
function passes.forward(pass, network, input, lent, mayBackward)
   checkUnmoved(network, lent)
   pass.network, pass.input = network, placed(network, input)
   if mayBackward and torch.getmetatable(RECURRENT) then
      return forwardKeepingSteps(network, input)
   end
   return network:forward(input)
end

---Gives a pass a network of its own, so that the original can run another.
---@param pass table
function passes.setAside(pass)
   pass.network, pass.input = twin(pass.network, pass.input)
end

-- Programs remove the first layer's `gradInput`, to save its computation.
local function restoreGradInputs(network)
   for _, module in ipairs(intercept.modulesIn(network)) do
      if not module.gradInput and kindOf(module.weight) then
         module.gradInput = module.weight.new()
      end
   end
end

-- The state that a lone step of rnn took from an earlier call is hidden from PyTorch. A sequencer
-- that remembers is different: it is meant to cut the gradient between its calls.
local function checkNoLoneStep(module)
   if module.runsSteps or torch.isTypeOf(module, 'nn.AbstractSequencer') then return end
   if module.continues or torch.isTypeOf(module, RECURRENT) and module.step > 2 then
      fail('the gradient of a lone %s cannot reach its earlier calls; give a Sequencer the whole '
         .. 'sequence, or call forget before each call', torch.type(module))
   end
   for _, child in ipairs(module.modules or {}) do checkNoLoneStep(child) end
end

---@param pass table
---@param gradOutput any
---@param wantsInput boolean
---@param again boolean leave the pass fit for another backward, which some layers would not
---@return any gradInput
---@return Tensor[] gradients in the order of `parameters()`. A buffer that several parameters
---share is given once, and is zeros for the others, so that the sum is right.
function passes.backward(pass, gradOutput, wantsInput, again)
   local network, input = pass.network, pass.input
   if again then network, input = twin(network, input) end
   checkNoLoneStep(network)
   local parameters, buffers = network:parameters()
   for i in ipairs(parameters or {}) do
      if not kindOf(buffers and buffers[i]) then
         fail('parameter %d of the network has no gradient', i)
      end
      buffers[i]:zero()
   end
   if wantsInput then restoreGradInputs(network) end
   local gradInput, gradients = network:backward(input, placed(network, gradOutput)), {}
   for i in ipairs(parameters or {}) do
      gradients[i] = buffers[i]:clone()
      buffers[i]:zero()
   end
   return wantsInput and gradInput or nil, gradients
end

return passes
