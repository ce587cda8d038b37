-- A first look: tensors, a product on MKL, MKL tensors, a fused expression and a saved file.
-- Run it with: th examples/tour.lua
require 'mkltorch'
torch.manualSeed(1)
torch.setdefaulttensortype('torch.FloatTensor')

print('Views share memory with their tensor:')
local grid = torch.range(1, 12):view(3, 4)
grid[{{}, 2}]:zero()
print(grid)

print('Least squares recovers the weights 2, -1 and 0.5 from noisy data:')
local inputs = torch.randn(1000, 3)
local targets = inputs * torch.Tensor{{2}, {-1}, {0.5}} + torch.randn(1000, 1) * 0.01
print(torch.gels(targets, inputs):t())

local size = 1024
local a, b = torch.rand(size, size), torch.rand(size, size)
local product = a * b
local timer = torch.Timer()
product:mm(a, b:t())
print(('A %d x %d product ran at %.0f GFLOP/s.'):format(size, size,
                                                        2e-9 * size ^ 3 / timer:time().real))

local wrapped = grid:mkl()
print(('%s converts back to the same %s: %s'):format(wrapped:type(), grid:type(),
                                                     wrapped:th():equal(grid)))

local E = mkltorch.expr
local fused = E.assign(torch.Tensor(), E.exp(E(a) * b) + 1)
print(('exp(a * b) + 1, in one pass, has the mean %.3f.'):format(fused:mean()))

local file = os.tmpname()
torch.save(file, {grid = grid})
print('The saved file loads again: ' .. tostring(torch.load(file).grid:equal(grid)))
os.remove(file)
