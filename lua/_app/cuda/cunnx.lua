-- `cunnx`. Programs require it to put nnx's layers on the GPU, and seldom use its own.
require 'cunn'
if require('_host.require').exists('nnx') then require 'nnx' end

local nn = require 'nn'
local unsupported = require '_app.cuda.unsupported'

for name in ([[BlockMixture BlockSparse LazyKBest MultinomialStatistics NoisyReLU Sort TypeDecorator
   WindowGate WindowGate2 WindowMixture WindowSparse]]):gmatch('%S+') do
   nn[name] = nn[name] or unsupported('nn.' .. name)
end

return true
