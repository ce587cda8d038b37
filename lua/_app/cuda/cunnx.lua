-- `cunnx`. Programs require it to put nnx's layers on the GPU, and seldom use its own.
require 'cunn'
if require('_host.require').exists('nnx') then require 'nnx' end

local nn = require 'nn'
local fail = require('_host.errors').fail

for name in ([[BlockMixture BlockSparse LazyKBest MultinomialStatistics NoisyReLU Sort TypeDecorator
   WindowGate WindowGate2 WindowMixture WindowSparse]]):gmatch('%S+') do
   nn[name] = nn[name] or function() fail('nn.%s is not supported by --cuda-on-cpu', name) end
end

return true
