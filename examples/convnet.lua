-- Trains a small convnet to tell horizontal, vertical and diagonal bars apart in noisy pictures.
-- Run it with: th examples/convnet.lua [-epochs 3] [-save bars.t7]
require 'nn'
require 'optim'

local cmd = torch.CmdLine()
cmd:option('-epochs', 3, 'passes over the training pictures')
cmd:option('-save', '', 'write the trained network to this file')
local options = cmd:parse(arg)

torch.manualSeed(1)
torch.setdefaulttensortype('torch.FloatTensor')

local SIDE, BAR, BATCH = 16, 8, 32
local CLASSES, DIRECTIONS = {'across', 'down', 'diagonal'}, {{0, 1}, {1, 0}, {1, 1}}

local function makePictures(count)
   local pictures = torch.randn(count, 1, SIDE, SIDE):mul(0.3)
   local labels = torch.LongTensor(count):random(#CLASSES)
   for i = 1, count do
      local down, across = unpack(DIRECTIONS[labels[i]])
      local row, column = torch.random(SIDE - BAR), torch.random(SIDE - BAR)
      for k = 0, BAR - 1 do pictures[{i, 1, row + k * down, column + k * across}] = 1 end
   end
   return pictures, labels
end

local net = nn.Sequential()
for _, planes in ipairs{{1, 8}, {8, 16}} do
   net:add(nn.SpatialConvolution(planes[1], planes[2], 3, 3, 1, 1, 1, 1))
   net:add(nn.SpatialBatchNormalization(planes[2])):add(nn.ReLU(true))
   net:add(nn.SpatialMaxPooling(2, 2))
end
net:add(nn.View(-1):setNumInputDims(3)):add(nn.Linear(16 * 4 * 4, #CLASSES)):add(nn.LogSoftMax())

local criterion = nn.ClassNLLCriterion()
local parameters, gradients = net:getParameters()
local pictures, labels = makePictures(30 * BATCH)
local adam = {learningRate = 0.01}

for epoch = 1, options.epochs do
   local total = 0
   for _, chosen in ipairs(torch.randperm(labels:size(1)):long():split(BATCH)) do
      local input, target = pictures:index(1, chosen), labels:index(1, chosen)
      optim.adam(function()
         gradients:zero()
         local loss = criterion:forward(net:forward(input), target)
         net:backward(input, criterion:backward(net.output, target))
         total = total + loss * BATCH
         return loss, gradients
      end, parameters, adam)
   end
   print(('epoch %d: loss %.3f'):format(epoch, total / labels:size(1)))
end

net:evaluate()
local testPictures, testLabels = makePictures(300)
local confusion = optim.ConfusionMatrix(CLASSES)
confusion:batchAdd(net:forward(testPictures), testLabels)
print(confusion)
if options.save ~= '' then torch.save(options.save, net:clearState()) end
