-- Torch7's C interface to the layers. Programs may load it, but calling into it is an error.
local kinds = require '_kernel.kinds'
local fail = require('_host.errors').fail
local setmetatable, tostring = setmetatable, tostring

require 'torch'

local REFUSING = {
   __index = function(_, name)
      return function()
         fail("THNN.%s: Torch7's C interface is not supported; use the nn module itself, or call "
              .. 'its methods from your class', tostring(name))
      end
   end,
}

local THNN = {kernels = {}, C = setmetatable({}, REFUSING)}

for _, kind in ipairs(kinds.named('floating')) do
   kind.Tensor.THNN, THNN.kernels[kind.tensorName] = THNN.C, THNN.C
end

-- These only prepare arguments, so the error comes from the call that names the function.
function THNN.getState() end
function THNN.optionalTensor(t) return t end

function THNN.runKernel(name) THNN.C[name]() end

return setmetatable(THNN, REFUSING)
