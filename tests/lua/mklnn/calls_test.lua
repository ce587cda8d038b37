-- mklnn.Concat calls its branches as nn.Concat does, which the case nn_calls holds to Torch7.
local check = require 'check'
local mklnn = require 'mklnn'
local nn = require 'nn'

local METHODS = {
   'updateOutput', 'updateGradInput', 'accGradParameters', 'backward', 'accUpdateGradParameters',
}

local function calls(container, input, factor)
   local log, probe = {}, nn.Identity()
   for _, method in ipairs(METHODS) do
      probe[method] = function(self, ...)
         log[#log + 1] = ('%s %d %s'):format(method, select('#', ...), tostring((select(3, ...))))
         self.output = ...
         return self.output
      end
   end
   container:add(probe):float()
   for _, method in ipairs(METHODS) do container[method](container, input, input, factor) end
   return table.concat(log, ', ')
end

check.case('branches get the same arguments', function()
   local input = torch.FloatTensor(2, 8, 3, 3):fill(1)
   for _, factor in ipairs{false, 0.5} do
      local wanted = calls(nn.Concat(2), input, factor or nil)
      check.equal(calls(mklnn.Concat(2), input, factor or nil), wanted)
      check.equal(calls(mklnn.Concat(2), input:mkl(), factor or nil), wanted)
   end
end)

check.done()
