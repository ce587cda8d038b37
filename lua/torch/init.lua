-- The `torch` package. Each module below adds its part to the one table.
local torch = require 'torch.namespace'
_G.torch, package.loaded.torch = torch, torch

for name in ([[
   class storage tensor views apply utilities
   maths.pointwise maths.operators maths.fills maths.reductions maths.sorting maths.selection
   maths.arrangement maths.blas maths.lapack maths.convolution
   random file CmdLine Timer Tester TestSuite
]]):gmatch('%S+') do
   require('torch.' .. name)
end

return torch
